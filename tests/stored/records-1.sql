PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE profiles (key TEXT PRIMARY KEY, name TEXT, picture TEXT, bot INTEGER);
INSERT INTO "profiles" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','Zoë','',0);
INSERT INTO "profiles" VALUES('bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb','Greedy','',1);
CREATE TABLE records (
        key TEXT REFERENCES profiles, mode TEXT, best INTEGER, replay TEXT, wins INTEGER,
        PRIMARY KEY (mode, key)
    );
INSERT INTO "records" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','classic',412,'20261231-045120-f2c0e5e1.jsonl',1);
INSERT INTO "records" VALUES('bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb','classic',305,'20261231-045120-f2c0e5e1.jsonl',0);
COMMIT;
