-- A store of format 1 with a parent in mid-wait, from pg_dump. Every later release must open it, so it never changes.
CREATE SCHEMA format_1_family;
CREATE TABLE format_1_family.facts (
    run bigint NOT NULL,
    seq integer NOT NULL,
    checksum integer NOT NULL,
    write uuid,
    json text NOT NULL
);
CREATE TABLE format_1_family.runs (
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    child boolean NOT NULL,
    seq integer NOT NULL,
    status text NOT NULL,
    turns integer NOT NULL,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL
)
WITH (fillfactor='80');
ALTER TABLE format_1_family.runs ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME format_1_family.runs_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE format_1_family.tableread_format (
    version integer NOT NULL,
    queued boolean NOT NULL
);
INSERT INTO format_1_family.facts VALUES (1, 1, 2122642393, 'd9b6981e-6eb6-4faf-8c7d-646495c1bf59', '{"at":1798556630215,"type":"created"}');
INSERT INTO format_1_family.facts VALUES (1, 2, 1998028058, NULL, '{"at":1798556630215,"type":"input","content":"Go"}');
INSERT INTO format_1_family.facts VALUES (1, 3, 232425398, '5538543d-8fef-4f73-9b3b-ee680b3319c3', '{"at":1798556630371,"type":"claimed"}');
INSERT INTO format_1_family.facts VALUES (1, 4, -1353625498, '1385a4f6-b3dc-4702-a240-d41b33eb1346', '{"at":1798556630376,"type":"attempt_started","model":0,"name":"scripted"}');
INSERT INTO format_1_family.facts VALUES (1, 5, 1212983610, '975a0bfa-b596-4610-877e-4a03cca657f6', '{"at":1798556630380,"type":"replied","items":[{"type":"call","id":"k","name":"ask","args":"{\"task\":\"Pay\"}"}],"stop":"tool_calls","usage":{"inputTokens":67,"outputTokens":5},"firstEventAt":1798556630380}');
INSERT INTO format_1_family.facts VALUES (1, 6, 1623544535, NULL, '{"at":1798556630380,"type":"call_started","callId":"k"}');
INSERT INTO format_1_family.facts VALUES (2, 1, 421614213, '37c2fc2e-625b-43ae-a138-5c561c6d35f1', '{"at":1798556630386,"type":"created","parent":"p"}');
INSERT INTO format_1_family.facts VALUES (2, 2, 555665530, NULL, '{"at":1798556630386,"type":"input","content":"Pay"}');
INSERT INTO format_1_family.facts VALUES (2, 3, 715669867, 'd8a0440b-7f0f-4be5-b5c5-5ab4f04d09f8', '{"at":1798556630394,"type":"claimed"}');
INSERT INTO format_1_family.facts VALUES (2, 4, 165843597, 'e3b4e319-ea98-4cf3-8160-275b36379af9', '{"at":1798556630398,"type":"attempt_started","model":0,"name":"scripted"}');
INSERT INTO format_1_family.facts VALUES (2, 5, 1429556514, 'b36cef1c-11bb-47d8-8032-81f45de2a423', '{"at":1798556630402,"type":"replied","items":[{"type":"call","id":"a","name":"pay","args":"{}"}],"stop":"tool_calls","usage":{"inputTokens":24,"outputTokens":2},"firstEventAt":1798556630400}');
INSERT INTO format_1_family.facts VALUES (2, 6, 845951478, NULL, '{"at":1798556630402,"type":"call_started","callId":"a"}');
INSERT INTO format_1_family.facts VALUES (2, 7, 400522626, '97febc5d-dcef-4b6a-8a95-1c107647e463', '{"at":1798556630403,"type":"result","callId":"a","outcome":"ok","content":"Done."}');
INSERT INTO format_1_family.facts VALUES (2, 8, -699900875, NULL, '{"at":1798556630403,"type":"attempt_started","model":0,"name":"scripted"}');
INSERT INTO format_1_family.facts VALUES (2, 9, 1780645648, '49aca451-aacb-49f6-9a1f-670248a6e5f9', '{"at":1798556630409,"type":"replied","items":[{"type":"call","id":"b","name":"mail","args":"{\"to\":\"ada\"}"}],"stop":"tool_calls","usage":{"inputTokens":27,"outputTokens":4},"firstEventAt":1798556630409}');
INSERT INTO format_1_family.facts VALUES (2, 10, 1664802300, NULL, '{"at":1798556630409,"type":"approval_requested","callId":"b"}');
INSERT INTO format_1_family.facts VALUES (2, 11, 2128637208, NULL, '{"at":1798556630409,"type":"paused"}');
INSERT INTO format_1_family.facts VALUES (1, 7, -590017202, 'cb0231d8-9803-49e1-b5a9-8e909129ff63', '{"at":1798556631394,"type":"claimed"}');
INSERT INTO format_1_family.facts VALUES (1, 8, -138383653, NULL, '{"at":1798556631394,"type":"claimed"}');
INSERT INTO format_1_family.facts VALUES (1, 9, -1186372238, NULL, '{"at":1798556631394,"type":"claimed"}');
INSERT INTO format_1_family.facts VALUES (1, 10, -300326715, NULL, '{"at":1798556631394,"type":"claimed"}');
INSERT INTO format_1_family.facts VALUES (1, 11, -1601148052, NULL, '{"at":1798556631394,"type":"claimed"}');
INSERT INTO format_1_family.runs OVERRIDING SYSTEM VALUE VALUES (2, 'p:k', true, 11, 'waiting', 2, 1798556630386, 1798556630409);
INSERT INTO format_1_family.runs OVERRIDING SYSTEM VALUE VALUES (1, 'p', false, 11, 'running', 1, 1798556630215, 1798556631394);
INSERT INTO format_1_family.tableread_format VALUES (1, false);
SELECT pg_catalog.setval('format_1_family.runs_key_seq', 2, true);
ALTER TABLE ONLY format_1_family.facts
    ADD CONSTRAINT facts_pkey PRIMARY KEY (run, seq);
ALTER TABLE ONLY format_1_family.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);
ALTER TABLE ONLY format_1_family.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (key);
CREATE INDEX runs_status_key_idx ON format_1_family.runs USING btree (status, key);
