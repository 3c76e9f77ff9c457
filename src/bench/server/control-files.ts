/**
 * The files for a posted script's `expect.files`. The client sends them: were the server to read the paths that a
 * client names, whoever reaches its port could read any file of its user's.
 */
import { isObject } from '../../model/fields.ts'
import type { Files, Found } from '../script/expectations.ts'
import { BadBody, parseBody, tooLarge } from './body.ts'
import { ControlError } from './control-error.ts'

const shape = '{ "files": { PATH: TEXT } }, with false for a file that is absent'
const notSent: Found = {
  unreadable: `was not sent, and the server reads no file for a posted script. POST to verify ${shape}`,
}

function isFound(value: unknown): value is Found {
  return value === false || typeof value === 'string' || (isObject(value) && typeof value.unreadable === 'string')
}

function parsed(body: Uint8Array | undefined): unknown {
  if (!body) throw new ControlError('too_large', tooLarge().message)
  try {
    return body.length === 0 ? { files: {} } : parseBody(new TextDecoder().decode(body))
  } catch (error) {
    throw error instanceof BadBody ? new ControlError('bad_request', error.message) : error
  }
}

export function sentFiles(body: Uint8Array | undefined): Files {
  const sent = parsed(body)
  if (!isObject(sent) || !isObject(sent.files) || !Object.values(sent.files).every(isFound)) {
    throw new ControlError('bad_request', `The body must be ${shape}.`)
  }
  const files = new Map(Object.entries(sent.files as Record<string, Found>))
  return (path) => files.get(path) ?? notSent
}
