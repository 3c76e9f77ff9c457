import { crc32 } from 'node:zlib'

// The tables' format. Every later release must open them, so a change is one more migration at the end.

export const migrations: readonly ((schema: string) => string)[] = [
  (schema) => `
CREATE TABLE "${schema}".tableread_format (
  version integer NOT NULL,
  queued boolean NOT NULL -- A worker has created the queue, so wake-ups go to it from now on.
);
INSERT INTO "${schema}".tableread_format VALUES (0, false);
CREATE TABLE "${schema}".runs (
  key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  id text COLLATE "C" NOT NULL UNIQUE,
  child boolean NOT NULL, -- Another run's call drives it, so workers leave it alone.
  seq integer NOT NULL,
  status text NOT NULL,
  turns integer NOT NULL,
  created_at double precision NOT NULL,
  updated_at double precision NOT NULL
) WITH (fillfactor = 80);
CREATE INDEX ON "${schema}".runs (status, key);
CREATE TABLE "${schema}".facts (
  run bigint NOT NULL,
  seq integer NOT NULL,
  checksum integer NOT NULL,
  write uuid, -- On the first fact of an append, so that a writer who got no answer can tell whether it landed.
  json text NOT NULL, -- Not jsonb, which refuses \\u0000 and lone surrogates.
  PRIMARY KEY (run, seq)
);`,
  // A process of format 1 checks the version only when it connects, and would give a newer run's calls other keys.
  // The constraint stops it at its next append, and its name is all that such a process can be told.
  (schema) => `
ALTER TABLE "${schema}".runs ADD COLUMN instance text NOT NULL DEFAULT '';
ALTER TABLE "${schema}".facts ADD COLUMN writer smallint, -- The format of the process that wrote the row. NULL is 1.
  ADD CONSTRAINT "a newer release has migrated this store: upgrade tableread" CHECK (writer IS NOT NULL) NOT VALID;`,
]

export const formatVersion = migrations.length

export function checksumOf(seq: number, json: string): number {
  return crc32(`${seq}:${json}`) | 0
}
