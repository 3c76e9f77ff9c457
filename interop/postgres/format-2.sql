-- A store of format 2 with a parent in mid-wait, from pg_dump. Every later release must open it, so it never changes.
CREATE SCHEMA format_2;
CREATE TABLE format_2.facts (
    run bigint NOT NULL,
    seq integer NOT NULL,
    checksum integer NOT NULL,
    write uuid,
    json text NOT NULL,
    writer smallint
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
    queued boolean NOT NULL
);
INSERT INTO format_2.facts VALUES (1, 1, -549313523, '74fcbdcc-8d3e-403d-9d6e-c66dcfea108a', '{"at":1798557028007,"type":"created","instance":"46d93f016f3d6c0d"}', 2);
INSERT INTO format_2.facts VALUES (1, 2, 1448850466, NULL, '{"at":1798557028007,"type":"input","content":"Go"}', 2);
INSERT INTO format_2.facts VALUES (1, 3, -1610518291, 'a91e6767-e506-403c-bd64-8226fd2e686f', '{"at":1798557028087,"type":"claimed"}', 2);
INSERT INTO format_2.facts VALUES (1, 4, -1042750334, 'f1eb9064-669e-4243-8a2b-9a0eb81cc2c0', '{"at":1798557028088,"type":"attempt_started","model":0,"name":"scripted"}', 2);
INSERT INTO format_2.facts VALUES (1, 5, 798269120, '36b516ee-72ab-4260-bb78-3f72225933ff', '{"at":1798557028096,"type":"replied","items":[{"type":"call","id":"k","name":"ask","args":"{\"task\":\"Pay\"}"}],"stop":"tool_calls","usage":{"inputTokens":67,"outputTokens":5},"firstEventAt":1798557028093}', 2);
INSERT INTO format_2.facts VALUES (1, 6, 789855309, NULL, '{"at":1798557028096,"type":"call_started","callId":"k"}', 2);
INSERT INTO format_2.facts VALUES (2, 1, -63107742, '4baf04af-15b3-4c90-a2c4-be31725b6cb5', '{"at":1798557028108,"type":"created","instance":"9cb86c6ff7744671","parent":"p"}', 2);
INSERT INTO format_2.facts VALUES (2, 2, 1710432511, NULL, '{"at":1798557028108,"type":"input","content":"Pay"}', 2);
INSERT INTO format_2.facts VALUES (1, 7, -291901215, '907e720d-707d-43ed-811a-5cabb00b6f0c', '{"at":1798557028112,"type":"child_started","callId":"k","child":"p:k"}', 2);
INSERT INTO format_2.facts VALUES (2, 3, 277192415, '040c6176-d0f2-4e8d-ad6c-c8b1ba542b77', '{"at":1798557028116,"type":"claimed"}', 2);
INSERT INTO format_2.facts VALUES (2, 4, 220806200, '945acf8b-9158-4d63-b90f-456dfe313e26', '{"at":1798557028117,"type":"attempt_started","model":0,"name":"scripted"}', 2);
INSERT INTO format_2.facts VALUES (2, 5, 486404871, '2138238e-6ee1-4831-98a3-190877791af9', '{"at":1798557028119,"type":"replied","items":[{"type":"call","id":"a","name":"pay","args":"{}"}],"stop":"tool_calls","usage":{"inputTokens":24,"outputTokens":2},"firstEventAt":1798557028118}', 2);
INSERT INTO format_2.facts VALUES (2, 6, 872385541, NULL, '{"at":1798557028119,"type":"call_started","callId":"a"}', 2);
INSERT INTO format_2.facts VALUES (2, 7, 747906327, 'affa36e2-d8bb-4127-854f-dd8598abee63', '{"at":1798557028120,"type":"result","callId":"a","outcome":"ok","content":"Done."}', 2);
INSERT INTO format_2.facts VALUES (2, 8, 221718059, NULL, '{"at":1798557028120,"type":"attempt_started","model":0,"name":"scripted"}', 2);
INSERT INTO format_2.facts VALUES (2, 9, -575633269, 'c14292e9-3826-496e-b60f-998d28f0f2be', '{"at":1798557028123,"type":"replied","items":[{"type":"call","id":"b","name":"mail","args":"{\"to\":\"ada\"}"}],"stop":"tool_calls","usage":{"inputTokens":27,"outputTokens":4},"firstEventAt":1798557028123}', 2);
INSERT INTO format_2.facts VALUES (2, 10, -1892163378, NULL, '{"at":1798557028123,"type":"approval_requested","callId":"b"}', 2);
INSERT INTO format_2.facts VALUES (2, 11, 1835926674, NULL, '{"at":1798557028123,"type":"paused"}', 2);
INSERT INTO format_2.facts VALUES (1, 8, -496066251, '6c851481-9848-4664-a0e2-2065df5a1621', '{"at":1798557028126,"type":"call_suspended","callId":"k"}', 2);
INSERT INTO format_2.facts VALUES (1, 9, 1017907939, NULL, '{"at":1798557028126,"type":"paused"}', 2);
INSERT INTO format_2.runs OVERRIDING SYSTEM VALUE VALUES (2, 'p:k', true, 11, 'waiting', 2, 1798557028108, 1798557028123, '9cb86c6ff7744671');
INSERT INTO format_2.runs OVERRIDING SYSTEM VALUE VALUES (1, 'p', false, 9, 'waiting', 1, 1798557028007, 1798557028126, '46d93f016f3d6c0d');
INSERT INTO format_2.tableread_format VALUES (2, false);
SELECT pg_catalog.setval('format_2.runs_key_seq', 4, true);
ALTER TABLE format_2.facts
    ADD CONSTRAINT "a newer release has migrated this store: upgrade tableread" CHECK ((writer IS NOT NULL)) NOT VALID;
ALTER TABLE ONLY format_2.facts
    ADD CONSTRAINT facts_pkey PRIMARY KEY (run, seq);
ALTER TABLE ONLY format_2.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);
ALTER TABLE ONLY format_2.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (key);
CREATE INDEX runs_status_key_idx ON format_2.runs USING btree (status, key);
