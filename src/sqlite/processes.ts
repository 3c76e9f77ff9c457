// Names a process so that another can look it up, or can tell that it cannot: a pid means nothing in another container.
import { hash, randomBytes } from 'node:crypto'
import { readFileSync, readlinkSync } from 'node:fs'
import { hostname } from 'node:os'

/** Two processes with the same answer see each other's pids. */
function findPidSpace(): string {
  if (process.platform !== 'linux') return `${process.platform} ${hostname()}`
  try {
    const space = `${readFileSync('/proc/sys/kernel/random/boot_id')} ${readlinkSync('/proc/self/ns/pid')}`
    if (readlinkSync('/proc/self') === `${process.pid}`) return space
  } catch {
    // Without /proc, no other process is known to share it.
  }
  return randomBytes(16).toString('hex')
}

let ownSpace: string | undefined

function pidSpace(): string {
  ownSpace ??= hash('sha256', findPidSpace()).slice(0, 12)
  return ownSpace
}

/** This process, in 21 characters: hexadecimal digits and one dash. */
export function processTag(): string {
  return `${pidSpace()}-${process.pid.toString(16).padStart(8, '0')}`
}

/** The pid that the process has here, if it has one. */
export function pidOf(tag: string): number | undefined {
  const [space, pid = ''] = tag.split('-')
  return space === pidSpace() ? Number.parseInt(pid, 16) : undefined
}

/** False is no proof of life. */
export function hasEnded(tag: string): boolean {
  const pid = pidOf(tag)
  try {
    if (pid) process.kill(pid, 0)
    return false
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH'
  }
}
