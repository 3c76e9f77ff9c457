// Changes a file that parallel workers share. The lock is held only across synchronous code, and the waiting is on real
// timers, so a test's fake ones cannot stall it.

import { existsSync, mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import lockfile from 'proper-lockfile'
import writeFileAtomic from 'write-file-atomic'
import { ScriptError } from '../../bench/script/errors.ts'
import { realTimers } from '../../bench/script/real-timers.ts'
import { shortPath } from '../../bench/script/source.ts'
import { messageOf, printable } from '../../text/words.ts'

/** Longer than the ten seconds after which the lock of a dead process is broken. */
const lockRetries = { tries: 1200, betweenMs: 25 }

async function lock(path: string): Promise<() => void> {
  for (let tries = 1; ; tries++) {
    try {
      return lockfile.lockSync(path, { realpath: existsSync(path) })
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ELOCKED' || tries === lockRetries.tries) throw error
      await new Promise((resolve) => realTimers.setTimeout(resolve, lockRetries.betweenMs))
    }
  }
}

/** `change` reads the file as it is by then, and gives its new text. The file is whole at every moment. */
export async function rewrite(path: string, change: () => string): Promise<void> {
  try {
    mkdirSync(dirname(path), { recursive: true })
    const release = await lock(path)
    try {
      writeFileAtomic.sync(path, change())
    } finally {
      release()
    }
  } catch (cause) {
    if (cause instanceof ScriptError) throw cause
    throw new ScriptError(printable(`${shortPath(path)} cannot be written: ${messageOf(cause)}`), { cause })
  }
}
