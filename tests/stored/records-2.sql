PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE bests (
        key TEXT REFERENCES profiles, board TEXT, against TEXT,
        best INTEGER, level INTEGER, replay TEXT, wins INTEGER,
        PRIMARY KEY (board, key, against)
    );
INSERT INTO "bests" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','classic','people',412,0,'20261231-045120-f2c0e5e1.jsonl',1);
INSERT INTO "bests" VALUES('bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb','classic','nobody',305,0,'20261231-045120-f2c0e5e1.jsonl',0);
CREATE TABLE profiles (key TEXT PRIMARY KEY, name TEXT, picture TEXT, bot INTEGER);
INSERT INTO "profiles" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','Zoë','',0);
INSERT INTO "profiles" VALUES('bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb','Greedy','',1);
CREATE TABLE rounds (
        key TEXT REFERENCES profiles, mode TEXT, against TEXT,
        points INTEGER, won INTEGER, replay TEXT
    );
INSERT INTO "rounds" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','classic','people',412,1,'20261231-045120-f2c0e5e1.jsonl');
CREATE INDEX rounds_by_key ON rounds (key)
    ;
COMMIT;
