// Fills, indexes, joins and updates a table in memory.
#include <stdio.h>

#include "sqlite3.h"

static const char SCRIPT[] =
    "CREATE TABLE parcel(id INTEGER PRIMARY KEY, sender INT, label TEXT, weight REAL);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)"
    "  INSERT INTO parcel SELECT i, i * 7919 % 5003, printf('%x', i * 104729 % 1000003), i % 97 / 4.0 FROM n;"
    "CREATE INDEX by_sender ON parcel(sender, weight);"
    "SELECT sender, sum(weight) FROM parcel GROUP BY sender ORDER BY 2 DESC, 1 LIMIT 3;"
    "SELECT count(*) FROM parcel a JOIN parcel b ON b.sender = a.id WHERE b.label LIKE '%a%';"
    "UPDATE parcel SET weight = weight + 1 WHERE id % 3 = 0;"
    "SELECT count(DISTINCT label), total(weight) FROM parcel;";

static int print(void *unused, int count, char **values, char **names) {
    for (int column = 0; column < count; column++) puts(values[column]);
    return 0;
}

int main(void) {
    sqlite3 *database;
    return sqlite3_open(":memory:", &database) || sqlite3_exec(database, SCRIPT, print, 0, 0);
}
