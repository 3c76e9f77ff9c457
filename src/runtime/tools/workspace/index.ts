import * as v from 'valibot'
import { checkOptions, is, type OptionSchemas } from '../../../text/options.ts'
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

const optionSchemas: OptionSchemas<WorkspaceOptions> = {
  env: v.message(v.record(v.string(), v.optional(v.string())), 'an object of strings'),
  maxOutputBytes: is.whole(1000, Number.MAX_SAFE_INTEGER),
  searchTimeoutMs: is.whole(1, 2 ** 31 - 1),
  showSecrets: v.message(v.union([v.boolean(), v.array(is.nonEmptyString)]), 'true, false or a list of paths'),
}

/**
 * Tools for a coding agent. Four of them stay inside `root`. The shell only starts there: it is not a sandbox.
 *
 * The checks on paths do not hold against another process that swaps a folder for a link during a call. `write` and
 * `edit` rename a finished copy into place, so they keep no hard links or extended attributes, and a crash may leave a
 * `.tableread-*.tmp` behind. A command's processes get SIGTERM when it ends, and SIGKILL two seconds later. A daemon
 * that drops its process group, its parent and its environment escapes that, as does a command whose host gets SIGKILL.
 */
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
