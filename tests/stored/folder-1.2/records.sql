PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE bests (
        person TEXT REFERENCES people, board TEXT, against TEXT, length INTEGER,
        best INTEGER, level INTEGER, replay TEXT, made INTEGER, wins INTEGER,
        PRIMARY KEY (board, person, against, length)
    );
INSERT INTO "bests" VALUES('42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137/f3c9fa39','classic','people',10,9,0,'20270101-105436-46f105b8.jsonl',1,1);
INSERT INTO "bests" VALUES('efbe42620ff99f5929a6316de76740a3a55aa641f6e69538c83995156933d7d0/b100dcbc','classic','people',10,0,0,'20270101-105436-46f105b8.jsonl',2,0);
INSERT INTO "bests" VALUES('58a791e28b5fc0b9ff6535efaceb9ea4f24cf5ea39c735b0880f6ec184b881df/c157054b','classic','easy',10,9,0,'20270101-105450-f8888e50.jsonl',5,0);
INSERT INTO "bests" VALUES('58a791e28b5fc0b9ff6535efaceb9ea4f24cf5ea39c735b0880f6ec184b881df/c157054b','classic','hard',10,3,0,'20270101-105452-cfeb08f1.jsonl',6,0);
CREATE TABLE browsers (key TEXT, person TEXT REFERENCES people, PRIMARY KEY (key, person));
INSERT INTO "browsers" VALUES('42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137','42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137/f3c9fa39');
INSERT INTO "browsers" VALUES('efbe42620ff99f5929a6316de76740a3a55aa641f6e69538c83995156933d7d0','efbe42620ff99f5929a6316de76740a3a55aa641f6e69538c83995156933d7d0/b100dcbc');
INSERT INTO "browsers" VALUES('2bc3a47fe2deed4e05a0beb6851cbc94b76abf71c60c8138c1d3d0cb07f01e3e','2bc3a47fe2deed4e05a0beb6851cbc94b76abf71c60c8138c1d3d0cb07f01e3e/0e4dcb2c');
INSERT INTO "browsers" VALUES('29d7b418814e0c832c54b277f80fd7130ac5731caf9f836123cfa8880bc2fd1e','58a791e28b5fc0b9ff6535efaceb9ea4f24cf5ea39c735b0880f6ec184b881df/c157054b');
CREATE TABLE champions (person TEXT REFERENCES people, room TEXT, replay TEXT);
CREATE TABLE hidden_names (digest TEXT PRIMARY KEY);
INSERT INTO "hidden_names" VALUES('2d9314a3b1047b2bc86a05dc6743f7f7c9946e90998c284649ebf2cfe3633463');
CREATE TABLE "people" (id TEXT PRIMARY KEY, name TEXT, picture TEXT, bot INTEGER, merged_into TEXT REFERENCES people, forgotten INTEGER);
INSERT INTO "people" VALUES('42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137/f3c9fa39','Ann','',0,NULL,NULL);
INSERT INTO "people" VALUES('efbe42620ff99f5929a6316de76740a3a55aa641f6e69538c83995156933d7d0/b100dcbc','Bob','',0,NULL,NULL);
INSERT INTO "people" VALUES('2bc3a47fe2deed4e05a0beb6851cbc94b76abf71c60c8138c1d3d0cb07f01e3e/0e4dcb2c','','',0,'42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137/f3c9fa39',NULL);
INSERT INTO "people" VALUES('882c9656cf8a964d384d9d839b6a2747cc8323c2f0c87b59bf06af39bd5bb51e/b71919b8','','',0,NULL,1);
INSERT INTO "people" VALUES('58a791e28b5fc0b9ff6535efaceb9ea4f24cf5ea39c735b0880f6ec184b881df/c157054b','Eve','',0,NULL,NULL);
CREATE TABLE rivals (
        winner TEXT REFERENCES people, loser TEXT REFERENCES people, wins INTEGER,
        PRIMARY KEY (winner, loser)
    );
INSERT INTO "rivals" VALUES('42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137/f3c9fa39','efbe42620ff99f5929a6316de76740a3a55aa641f6e69538c83995156933d7d0/b100dcbc',1);
CREATE TABLE rooms (name TEXT PRIMARY KEY, night TEXT, played INTEGER);
INSERT INTO "rooms" VALUES('den','{"mode": "classic", "cpu_level": null, "everyone": false, "in_teams": false, "shuffle": false, "relaxed": false, "seats": 2, "seconds": null, "series": 0, "standings": [{"key": "42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137/f3c9fa39", "cpu": false, "series": 0, "wins": 1, "points": 9, "look": 0, "counts": {"dot": 9}, "shares": [2.0]}, {"key": "2bc3a47fe2deed4e05a0beb6851cbc94b76abf71c60c8138c1d3d0cb07f01e3e/0e4dcb2c", "cpu": false, "series": 0, "wins": 0, "points": 4, "look": 0, "counts": {"dot": 4}, "shares": [2.0]}, {"key": "efbe42620ff99f5929a6316de76740a3a55aa641f6e69538c83995156933d7d0/b100dcbc", "cpu": false, "series": 0, "wins": 0, "points": 0, "look": 1, "counts": {}, "shares": [0.0]}, {"key": "882c9656cf8a964d384d9d839b6a2747cc8323c2f0c87b59bf06af39bd5bb51e/b71919b8", "cpu": false, "series": 0, "wins": 0, "points": 0, "look": 1, "counts": {}, "shares": [0.0]}]}',1);
INSERT INTO "rooms" VALUES('y','{"mode": "classic", "cpu_level": "hard", "everyone": false, "in_teams": false, "shuffle": false, "relaxed": false, "seats": 2, "seconds": null, "series": 3, "standings": [{"key": "CPU 2 (easy)", "cpu": true, "series": 1, "wins": 1, "points": 10, "look": 2, "counts": {"dot": 10}, "shares": [1.2]}, {"key": "CPU (hard)", "cpu": true, "series": 1, "wins": 1, "points": 8, "look": 1, "counts": {"dot": 8, "pellet": 1}, "shares": [1.4545454545454546]}, {"key": "58a791e28b5fc0b9ff6535efaceb9ea4f24cf5ea39c735b0880f6ec184b881df/c157054b", "cpu": false, "series": 0, "wins": 0, "points": 12, "look": 0, "counts": {"dot": 12}, "shares": [1.08, 0.5454545454545454]}, {"key": "CPU 1 (easy)", "cpu": true, "series": 0, "wins": 0, "points": 6, "look": 1, "counts": {"dot": 6}, "shares": [0.72]}]}',1);
CREATE TABLE rounds (
        person TEXT REFERENCES "people", mode TEXT, against TEXT,
        points INTEGER, won INTEGER, replay TEXT
    );
INSERT INTO "rounds" VALUES('42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137/f3c9fa39','classic','people',9,1,'20270101-105436-46f105b8.jsonl');
INSERT INTO "rounds" VALUES('efbe42620ff99f5929a6316de76740a3a55aa641f6e69538c83995156933d7d0/b100dcbc','classic','people',0,0,'20270101-105436-46f105b8.jsonl');
INSERT INTO "rounds" VALUES('42492da06234ad0ac76f5d5debdb6d1ae027cffbe746a1c13b89bb8bc0139137/f3c9fa39','classic','people',4,0,'20270101-105443-ee061e33.jsonl');
INSERT INTO "rounds" VALUES('58a791e28b5fc0b9ff6535efaceb9ea4f24cf5ea39c735b0880f6ec184b881df/c157054b','classic','easy',9,0,'20270101-105450-f8888e50.jsonl');
INSERT INTO "rounds" VALUES('58a791e28b5fc0b9ff6535efaceb9ea4f24cf5ea39c735b0880f6ec184b881df/c157054b','classic','hard',3,0,'20270101-105452-cfeb08f1.jsonl');
CREATE INDEX rounds_by_key ON rounds (person)
    ;
CREATE INDEX bests_in_order ON bests (made);
CREATE INDEX bests_by_person ON bests (person);
COMMIT;
