PRAGMA user_version = 5;
BEGIN TRANSACTION;
CREATE TABLE bests (
        person TEXT REFERENCES people, board TEXT, against TEXT, length INTEGER,
        best INTEGER, level INTEGER, replay TEXT, made INTEGER, wins INTEGER,
        PRIMARY KEY (board, person, against, length)
    );
INSERT INTO "bests" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','classic','people',900,412,0,'20261231-045120-f2c0e5e1.jsonl',1,1);
INSERT INTO "bests" VALUES('bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb','classic','nobody',900,305,0,'20261231-045120-f2c0e5e1.jsonl',2,0);
CREATE TABLE browsers (key TEXT, person TEXT REFERENCES people, PRIMARY KEY (key, person));
INSERT INTO "browsers" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa');
INSERT INTO "browsers" VALUES('bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb','bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb');
CREATE TABLE champions (person TEXT REFERENCES people, room TEXT, replay TEXT);
CREATE TABLE heirs (id TEXT PRIMARY KEY, heir TEXT);
CREATE TABLE "people" (
        id TEXT PRIMARY KEY, public_id TEXT, bot INTEGER, rounds INTEGER, last_seen INTEGER,
        name TEXT, picture TEXT
    );
INSERT INTO "people" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','aaaaaaaaaaaa',0,1,20261231,'Zoë','');
INSERT INTO "people" VALUES('bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb','bbbbbbbbbbbb',1,0,NULL,'Greedy','');
CREATE TABLE rivals (
        winner TEXT REFERENCES people, loser TEXT REFERENCES people, wins INTEGER,
        PRIMARY KEY (winner, loser)
    );
CREATE TABLE rooms (name TEXT PRIMARY KEY, night TEXT, played INTEGER);
INSERT INTO "rooms" VALUES('open','{"mode": "brawl", "seats": 4, "everyone": false, "seconds": 60, "series": 3, "cpu_level": "keen", "in_teams": true, "shuffle": true, "relaxed": true, "head_start": true, "series_is_won": false, "standings": [{"key": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "cpu": false, "series": 2, "wins": 4, "points": 2100, "look": 0, "counts": {"dot": 1050}, "shares": [1.25], "scores": {"brawl": [300]}, "wins_in_a_row": 1}, {"key": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "cpu": false, "series": 1, "wins": 3, "points": 1800, "look": 1, "counts": {"dot": 900}, "shares": [1.0], "scores": {"brawl": [257]}, "wins_in_a_row": 0}, {"key": "CPU (keen)", "cpu": true, "series": 0, "wins": 0, "points": 900, "look": 2, "counts": {"dot": 450}, "shares": [0.75], "scores": {"brawl keen": [128]}, "wins_in_a_row": 0}]}',1);
INSERT INTO "rooms" VALUES('won','{"mode": "brawl", "seats": 8, "everyone": true, "seconds": 60, "series": 3, "cpu_level": "keen", "in_teams": true, "shuffle": true, "relaxed": true, "head_start": true, "series_is_won": true, "standings": [{"key": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "cpu": false, "series": 3, "wins": 4, "points": 2100, "look": 0, "counts": {"dot": 1050}, "shares": [1.25], "scores": {"brawl": [300]}, "wins_in_a_row": 1}, {"key": "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "cpu": false, "series": 1, "wins": 3, "points": 1800, "look": 1, "counts": {"dot": 900}, "shares": [1.0], "scores": {"brawl": [257]}, "wins_in_a_row": 0}, {"key": "CPU (keen)", "cpu": true, "series": 0, "wins": 0, "points": 900, "look": 2, "counts": {"dot": 450}, "shares": [0.75], "scores": {"brawl keen": [128]}, "wins_in_a_row": 0}]}',1);
CREATE TABLE rounds (
        person TEXT REFERENCES "people", mode TEXT, against TEXT,
        points INTEGER, won INTEGER, replay TEXT
    );
INSERT INTO "rounds" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','classic','people',412,1,'20261231-045120-f2c0e5e1.jsonl');
CREATE TABLE sweeps (public_id TEXT, name_digest TEXT, merged_into TEXT);
INSERT INTO "sweeps" VALUES('cccccccccccc','','');
CREATE INDEX rounds_by_key ON rounds (person)
    ;
CREATE INDEX bests_in_order ON bests (made);
CREATE INDEX bests_by_person ON bests (person);
CREATE INDEX bots ON people (id) WHERE bot;
CREATE INDEX browsers_by_person ON browsers (person);
CREATE INDEX bests_by_group ON bests (board, against);
CREATE INDEX rivals_by_loser ON rivals (loser);
CREATE INDEX rivals_by_wins ON rivals (wins);
CREATE INDEX champions_by_person ON champions (person)
    ;
COMMIT;
