// Runs a script of calls, tables, sorting, strings and floats.
#include "lauxlib.h"
#include "lualib.h"

static const char SCRIPT[] =
    "local function paths(a, b) if a == 0 or b == 0 then return 1 end return paths(a - 1, b) + paths(a, b - 1) end\n"
    "local words, counts, sum = {}, {}, 0\n"
    "for i = 1, 150000 do words[i] = string.format('%x', i * 7919 % 10007) end\n"
    "table.sort(words)\n"
    "for word in table.concat(words, ' '):gmatch('%x+') do counts[word] = (counts[word] or 0) + 1 end\n"
    "for i = 1, 5000000 do sum = sum + (i % 2 == 0 and -4 or 4) / (2 * i - 1) end\n"
    "print(paths(12, 12), counts.ff, sum)\n";

int main(void) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    return luaL_dostring(lua, SCRIPT);
}
