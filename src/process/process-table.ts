import { readdirSync, readFileSync } from 'node:fs'
import { execaSync } from 'execa'

/** A busy machine may never stop starting processes. */
const maxListings = 10

/** A process that is alive. Zombies are left out, because nothing more can be done to them. */
export interface ProcessEntry {
  pid: number
  parent: number
  group: number
  /** Tells this process from a later one that gets the same pid. */
  startedAt: string
}

/** Empty if the process has just ended, or is another user's. */
function procFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1')
  } catch {
    return ''
  }
}

function ps(...args: string[]): string {
  return execaSync('/bin/ps', args, { reject: false }).stdout ?? ''
}

function entryFromProc(name: string): ProcessEntry | [] {
  const stat = procFile(name, 'stat')
  // The fields that follow the program's name, which may itself hold spaces and brackets.
  const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
  if (!state || state === 'Z') return []
  return { pid: Number(name), parent: Number(parent), group: Number(group), startedAt: rest[16] as string }
}

/** Lists until nothing is new, because a process that forks and exits while it is read would leave no entry at all. */
function tableFromProc(): ProcessEntry[] {
  const entries = new Map<string, ProcessEntry | []>()
  for (let listings = 0; listings < maxListings; listings++) {
    const unread = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && !entries.has(name))
    if (unread.length === 0) break
    for (const name of unread) entries.set(name, entryFromProc(name))
  }
  return [...entries.values()].flat()
}

function tableFromPs(): ProcessEntry[] {
  return ps('-A', '-o', 'stat=,pid=,ppid=,pgid=,lstart=')
    .split('\n')
    .flatMap((line) => {
      const [state, pid, parent, group, ...startedAt] = line.trim().split(/\s+/)
      if (!state || state.startsWith('Z')) return []
      return { pid: Number(pid), parent: Number(parent), group: Number(group), startedAt: startedAt.join(' ') }
    })
}

/** Empty on Windows. */
export function processTable(): ProcessEntry[] {
  if (process.platform === 'win32') return []
  return process.platform === 'linux' ? tableFromProc() : tableFromPs()
}

/**
 * Whether the process was started with a variable of this name. Undefined if it shows none at all, as it does in the
 * middle of an exec or an exit.
 */
export function hasVariable(pid: number, name: string): boolean | undefined {
  const environment = process.platform === 'linux' ? procFile(pid, 'environ') : ps('-Eww', '-o', 'command=', `-p${pid}`)
  return environment === '' ? undefined : environment.includes(`${name}=`)
}

/** The program and its arguments. Empty if the process has just ended. */
export function commandLineOf(pid: number): string {
  if (process.platform !== 'linux') return ps('-ww', '-o', 'command=', `-p${pid}`).trim()
  return Buffer.from(procFile(pid, 'cmdline'), 'latin1').toString().replaceAll('\0', ' ').trim()
}
