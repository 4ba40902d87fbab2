// Packs and unpacks made-up prose with the library that a macro names.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = 4 << 20, ROOM = 2 * BYTES };

#if defined ZLIB
#include "zlib.h"
enum { ROUNDS = 2 };
static size_t pack(char *to, char *from) {
    uLongf size = ROOM;
    return compress2((Bytef *)to, &size, (Bytef *)from, BYTES, 6) == Z_OK ? size : 0;
}
static void unpack(char *to, char *from, size_t size) {
    uncompress((Bytef *)to, &(uLongf){BYTES}, (Bytef *)from, size);
}
#elif defined BZIP2
#include "bzlib.h"
enum { ROUNDS = 1 };
static size_t pack(char *to, char *from) {
    unsigned size = ROOM;
    return BZ2_bzBuffToBuffCompress(to, &size, from, BYTES, 9, 0, 0) == BZ_OK ? size : 0;
}
static void unpack(char *to, char *from, size_t size) {
    BZ2_bzBuffToBuffDecompress(to, &(unsigned){BYTES}, from, size, 0, 0);
}
#elif defined ZSTD
#include "zstd.h"
enum { ROUNDS = 4 };
static size_t pack(char *to, char *from) { return ZSTD_compress(to, ROOM, from, BYTES, 7); }
static void unpack(char *to, char *from, size_t size) { ZSTD_decompress(to, BYTES, from, size); }
#elif defined LZ4
#include "lz4.h"
enum { ROUNDS = 30 };
static size_t pack(char *to, char *from) { return LZ4_compress_default(from, to, BYTES, ROOM); }
static void unpack(char *to, char *from, size_t size) { LZ4_decompress_safe(from, to, size, BYTES); }
#endif

// Words of up to eight letters, of which a few are common and most are rare.
static void write_prose(char *text) {
    unsigned long state = 1;
    for (size_t at = 0; at < BYTES; text[at++] = ' ') {
        state = state * 6364136223846793005 + 1442695040888963407;
        unsigned long word = ((state >> 50) >> (state >> 40) % 14) + 1;
        for (word = word * word * 7919; word; word /= 37) text[at++] = 'a' + word % 26;
    }
}

int main(void) {
    char *text = malloc(ROOM), *packed = malloc(ROOM), *unpacked = malloc(BYTES);
    write_prose(text);
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = pack(packed, text);
        memset(unpacked, 0, BYTES);
        unpack(unpacked, packed, size);
        printf("%zu\n", size);
        if (memcmp(text, unpacked, BYTES)) return 1;
    }
}
