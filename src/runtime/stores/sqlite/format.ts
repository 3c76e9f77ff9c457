import { crc32 } from 'node:zlib'

// The file's format. Every later release must open it, so a change needs a new version and a migration.

export const formatVersion = 2

/** "TBRD", in the file's header. */
export const applicationId = 0x54425244

const instanceColumn = "instance TEXT NOT NULL DEFAULT ''"

/** The statements that bring a file up from each version, the first of them from version 1. */
export const migrations: readonly (readonly string[])[] = [[`ALTER TABLE runs ADD COLUMN ${instanceColumn}`]]

// Facts are a rowid table: WITHOUT ROWID would give each fact over a quarter of a page an overflow page of its own.
export const schema = `
CREATE TABLE runs (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT UNIQUE, -- NULL once the run is deleted, while forks still stand on its facts.
  parent INTEGER, -- The run that holds fact number "base".
  base INTEGER NOT NULL, -- How many facts are inherited.
  seq INTEGER NOT NULL, -- How many there are in all.
  status TEXT NOT NULL,
  turns INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  ${instanceColumn}
);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_parent ON runs (parent, base) WHERE parent IS NOT NULL;
CREATE TABLE facts (
  run INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  json TEXT NOT NULL,
  PRIMARY KEY (run, seq)
);
CREATE TABLE claims (run_id TEXT PRIMARY KEY, owner TEXT NOT NULL) WITHOUT ROWID;
PRAGMA application_id = ${applicationId};
PRAGMA user_version = ${formatVersion};`

/** It covers the fact's place too, so a sound fact in the wrong place fails it. */
export function checksumOf(runKey: number, seq: number, json: string): number {
  // In a damaged row it may be no text.
  return crc32(String(json), crc32(`${runKey}:${seq}:`))
}
