import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { messageOf } from '../../text/words.ts'
import { type Examinee, SubjectError } from './scorecard.ts'
import type { Subject } from './subject.ts'

export async function loadSubject(path: string): Promise<Subject | Examinee> {
  const stats = await stat(path).catch((cause: NodeJS.ErrnoException) => {
    throw new SubjectError(cause.code === 'ENOENT' ? 'There is no such file.' : cause.message, { cause })
  })
  if (stats.isDirectory()) throw new SubjectError('This is a folder. Name the module in it.')
  if (/\.py$/i.test(path)) return (await import('./python.ts')).startPython(path)
  const { default: subject } = await import(pathToFileURL(resolve(path)).href).catch((cause: unknown) => {
    throw new SubjectError(`The module could not be loaded: ${messageOf(cause)}`, { cause })
  })
  if (typeof subject === 'function') return subject
  throw new SubjectError('Its default export must be a function: export default (world, { tools, maxTurns }) => agent')
}
