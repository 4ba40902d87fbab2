#include "area.h"
#include <cstdio>

extern "C" const int sides;

static int checked_area(int width, int height) {
  if (width < 0) throw width;
  return area(width, height);
}

int main(int count, char **) {
  std::printf("area %d, sides %d\n", checked_area(3, 7), sides);
  try {
    checked_area(-count, 1);
  } catch (int width) {
    std::printf("caught %d\n", width);
    return 0;
  }
  return 1;
}
