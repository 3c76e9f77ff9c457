import * as v from 'valibot'
import { checkOptions } from '../../../text/check-options.ts'
import type { Tool } from '../../tool.ts'
import { editTool } from './edit.ts'
import { Folder } from './folder.ts'
import { readTool } from './read.ts'
import { searchTool } from './search.ts'
import { shellTool } from './shell.ts'
import { writeTool } from './write.ts'

export interface WorkspaceOptions {
  /** Added to the shell's clean environment. `undefined` takes a variable out. */
  env?: Readonly<Record<string, string | undefined>>
  /** The most text from one read, search or command. 60,000 if left out, which fits the runtime's own budget. */
  maxOutputBytes?: number
  /** After this, a search gives what it has found so far. 10 seconds if left out. */
  searchTimeoutMs?: number
  /** The paths of secret files, such as `.env`, or of folders, that the model may see and change. `true` for all. */
  showSecrets?: boolean | readonly string[]
}

export type WorkspaceTools = {
  read: Tool<{ path: string; startLine?: number; endLine?: number }, unknown>
  write: Tool<{ path: string; content: string }, unknown>
  edit: Tool<{ path: string; oldText: string; newText: string }, unknown>
  search: Tool<{ pattern: string; path?: string; suffix?: string; ignoreCase?: boolean }, unknown>
  shell: Tool<{ command: string; timeoutSeconds?: number }, unknown>
}

const optionSchemas = {
  env: v.record(v.string(), v.optional(v.string())),
  maxOutputBytes: v.pipe(v.number(), v.integer(), v.minValue(1000)),
  searchTimeoutMs: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2 ** 31 - 1)),
  showSecrets: v.union([v.boolean(), v.array(v.pipe(v.string(), v.minLength(1)))]),
}

/** Tools for a coding agent. Four of them stay inside `root`. The shell only starts there: it is not a sandbox. */
export function workspaceTools(root: string, options: WorkspaceOptions = {}): WorkspaceTools {
  checkOptions('workspaceTools', options, optionSchemas)
  const { env = {}, maxOutputBytes = 60_000, searchTimeoutMs = 10_000 } = options
  const folder = new Folder(root, options.showSecrets)
  return {
    read: readTool(folder, maxOutputBytes),
    write: writeTool(folder),
    edit: editTool(folder),
    search: searchTool(folder, maxOutputBytes, searchTimeoutMs),
    shell: shellTool(folder, maxOutputBytes, env),
  }
}
