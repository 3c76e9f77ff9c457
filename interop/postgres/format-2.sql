-- A store of format 2 with a parent in mid-wait, from pg_dump. Every later release must open it, so it never changes.
CREATE SCHEMA format_2;
CREATE TABLE format_2.facts (
    run bigint NOT NULL,
    seq integer NOT NULL,
    checksum integer NOT NULL,
    write uuid,
    json text NOT NULL
);
CREATE TABLE format_2.runs (
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    child boolean NOT NULL,
    seq integer NOT NULL,
    status text NOT NULL,
    turns integer NOT NULL,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL,
    instance text DEFAULT ''::text NOT NULL
)
WITH (fillfactor='80');
ALTER TABLE format_2.runs ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME format_2.runs_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE format_2.tableread_format (
    version integer NOT NULL,
    has_queue boolean NOT NULL
);
INSERT INTO format_2.facts VALUES (1, 1, -501100465, '00acac44-2e50-4820-b7dd-6835a5adab74', '{"at":1798556632663,"type":"created","instance":"0a9c0c390e4d93ae"}');
INSERT INTO format_2.facts VALUES (1, 2, 1757541877, NULL, '{"at":1798556632663,"type":"input","content":"Go"}');
INSERT INTO format_2.facts VALUES (1, 3, 1547229882, 'dfdc34c3-94b0-4059-b05e-68442efd3908', '{"at":1798556632715,"type":"claimed"}');
INSERT INTO format_2.facts VALUES (1, 4, 923393330, '752a8966-5f5b-4411-a684-cda15c5e91bb', '{"at":1798556632717,"type":"attempt_started","model":0,"name":"scripted"}');
INSERT INTO format_2.facts VALUES (1, 5, 2092867310, 'e47ed7d7-b460-4ed6-94c6-5a226b2c3368', '{"at":1798556632719,"type":"replied","items":[{"type":"call","id":"k","name":"ask","args":"{\"task\":\"Pay\"}"}],"stop":"tool_calls","usage":{"inputTokens":67,"outputTokens":5},"firstEventAt":1798556632719}');
INSERT INTO format_2.facts VALUES (1, 6, 1658316264, NULL, '{"at":1798556632719,"type":"call_started","callId":"k"}');
INSERT INTO format_2.facts VALUES (2, 1, -1921255263, '46e80cdd-5524-4dd7-a82e-3576260fb7b8', '{"at":1798556632729,"type":"created","instance":"7238993d0dbfbf11","parent":"p"}');
INSERT INTO format_2.facts VALUES (2, 2, 38496814, NULL, '{"at":1798556632729,"type":"input","content":"Pay"}');
INSERT INTO format_2.facts VALUES (1, 7, -1657639894, 'e270af08-1c89-412d-a8e1-2b7a7dbd4014', '{"at":1798556632732,"type":"child_started","callId":"k","child":"p:k"}');
INSERT INTO format_2.facts VALUES (2, 3, 1091841134, 'fbe34933-9152-4e85-8eaf-1b37bd3bc92d', '{"at":1798556632734,"type":"claimed"}');
INSERT INTO format_2.facts VALUES (2, 4, 773867916, '6def2c4f-b16f-4b34-b1d6-0b897dcfd6bb', '{"at":1798556632736,"type":"attempt_started","model":0,"name":"scripted"}');
INSERT INTO format_2.facts VALUES (2, 5, -1064026850, 'fe9c38a5-fe5d-4806-8390-96e0b47aa6c6', '{"at":1798556632737,"type":"replied","items":[{"type":"call","id":"a","name":"pay","args":"{}"}],"stop":"tool_calls","usage":{"inputTokens":24,"outputTokens":2},"firstEventAt":1798556632737}');
INSERT INTO format_2.facts VALUES (2, 6, -951824891, NULL, '{"at":1798556632737,"type":"call_started","callId":"a"}');
INSERT INTO format_2.facts VALUES (2, 7, -1090929431, '2c1338b5-6cbc-4dde-883f-e1bddb148efe', '{"at":1798556632738,"type":"result","callId":"a","outcome":"ok","content":"Done."}');
INSERT INTO format_2.facts VALUES (2, 8, -504477129, NULL, '{"at":1798556632738,"type":"attempt_started","model":0,"name":"scripted"}');
INSERT INTO format_2.facts VALUES (2, 9, 763167074, '4c9644ab-c569-4515-a28a-67bb7e9c2370', '{"at":1798556632741,"type":"replied","items":[{"type":"call","id":"b","name":"mail","args":"{\"to\":\"ada\"}"}],"stop":"tool_calls","usage":{"inputTokens":27,"outputTokens":4},"firstEventAt":1798556632740}');
INSERT INTO format_2.facts VALUES (2, 10, 1590610140, NULL, '{"at":1798556632741,"type":"approval_requested","callId":"b"}');
INSERT INTO format_2.facts VALUES (2, 11, -877362623, NULL, '{"at":1798556632741,"type":"paused"}');
INSERT INTO format_2.facts VALUES (1, 8, 1821431384, '8cda6019-36a7-43a4-80b0-180839ad22e1', '{"at":1798556632747,"type":"call_suspended","callId":"k"}');
INSERT INTO format_2.facts VALUES (1, 9, 1894797650, NULL, '{"at":1798556632747,"type":"paused"}');
INSERT INTO format_2.runs OVERRIDING SYSTEM VALUE VALUES (2, 'p:k', true, 11, 'waiting', 2, 1798556632729, 1798556632741, '7238993d0dbfbf11');
INSERT INTO format_2.runs OVERRIDING SYSTEM VALUE VALUES (1, 'p', false, 9, 'waiting', 1, 1798556632663, 1798556632747, '0a9c0c390e4d93ae');
INSERT INTO format_2.tableread_format VALUES (2, false);
SELECT pg_catalog.setval('format_2.runs_key_seq', 4, true);
ALTER TABLE ONLY format_2.facts
    ADD CONSTRAINT facts_pkey PRIMARY KEY (run, seq);
ALTER TABLE ONLY format_2.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);
ALTER TABLE ONLY format_2.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (key);
CREATE INDEX runs_status_key_idx ON format_2.runs USING btree (status, key);
