import { type FileHandle, lstat, readdir } from 'node:fs/promises'
import type { Content } from '../../../model/items.ts'
import { plural, printable } from '../../../text/words.ts'
import { type Tool, tool } from '../../tool.ts'
import { imageTypeOf, maxImageBytes } from '../images.ts'
import { isBinary, withFile } from './files.ts'
import { type Folder, PathProblem, pathInput } from './folder.ts'
import { pageOf } from './page.ts'

async function listing(place: string): Promise<Buffer> {
  const entries = await readdir(place, { withFileTypes: true })
  const lines = entries.map((entry) => `${printable(entry.name)}${entry.isDirectory() ? '/' : ''}\n`)
  return Buffer.from(lines.sort().join(''))
}

async function image(file: FileHandle, head: Buffer, size: number): Promise<Content[]> {
  const mediaType = imageTypeOf(head)
  if (!mediaType) {
    const readable = 'Only UTF-8 text and PNG, JPEG, GIF and WebP images can be read.'
    throw new PathProblem(`is binary or UTF-16 (${plural(size, 'byte')}). ${readable}`)
  }
  if (size > maxImageBytes) {
    throw new PathProblem(`is an image of over ${plural(maxImageBytes, 'byte')}. Make a smaller copy, and read that.`)
  }
  return [{ type: 'image', mediaType, data: await file.readFile('base64') }]
}

export function readTool(
  folder: Folder,
  maxBytes: number,
): Tool<{ path: string; startLine?: number; endLine?: number }, unknown> {
  return tool({
    namespace: 'workspace',
    description:
      'Read a text file, look at an image, or list a folder ("." is the workspace). Long text comes in pages.',
    input: {
      type: 'object',
      properties: {
        path: pathInput,
        startLine: { type: 'integer', minimum: 1, description: 'The first line to show, counted from 1.' },
        endLine: { type: 'integer', minimum: 1, description: 'The last line to show.' },
      },
      required: ['path'],
      additionalProperties: false,
    },
    idempotent: true,
    execute: ({ path, startLine = 1, endLine = Infinity }, { signal }) =>
      folder.at(path, async (place) => {
        if (endLine < startLine) throw new RangeError(`endLine ${endLine} comes before startLine ${startLine}.`)
        const range = { startLine, endLine, maxBytes }
        if ((await lstat(place)).isDirectory()) return pageOf([await listing(place)], range)
        return withFile<string | Content[]>(folder, place, ({ file, size, head }) =>
          isBinary(head) ? image(file, head, size) : pageOf(file.createReadStream({ signal }), range),
        )
      }),
  })
}
