// A person who sits at a breakpoint must not make a limit of real time run out.

/** Whether a debugger may hold this process, or a program that it starts with these words. */
export function isDebugging(words: readonly string[] = []): boolean {
  const inspector = process.features.inspector ? process.getBuiltinModule('node:inspector') : undefined
  const asksForOne = /(?:^|\s)(?:--inspect(?:-brk|-wait)?(?:=\S*)?|-m\s+debugpy)(?:\s|$)/
  return inspector?.url() !== undefined || asksForOne.test(words.join(' '))
}

/** In place of a limit, for a timer. */
export const weekMs = 7 * 24 * 3_600_000

/** One process for each core, up to a number that gains little more. A breakpoint is met only in this one. */
export function defaultJobs(): number {
  return isDebugging() ? 1 : Math.min(process.getBuiltinModule('node:os').availableParallelism(), 16)
}
