import { createRequire } from 'node:module'
import { join } from 'node:path'

const require = createRequire(import.meta.url)
const manifest = require('../../package.json')

export const version: string = manifest.version

/** The npm package and the Python wheel both carry the manual, and each one's package.json says where. */
export const docsFolder: string = join(require.resolve('../../package.json'), '..', manifest.directories.doc)
