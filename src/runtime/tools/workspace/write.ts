import { plural } from '../../../text/words.ts'
import { type Tool, tool } from '../../tool.ts'
import { changeGraceMs, replaceFile, utf8Of, withFile } from './files.ts'
import { type Folder, pathInput } from './folder.ts'
import { inFormOf } from './text-form.ts'

export function writeTool(folder: Folder): Tool<{ path: string; content: string }, unknown> {
  return tool({
    namespace: 'workspace',
    description:
      'Create a text file, with its folders, or replace all of one, keeping its line endings. To change part of a file, use edit.',
    input: {
      type: 'object',
      properties: { path: pathInput, content: { type: 'string', description: 'The whole file.' } },
      required: ['path', 'content'],
      additionalProperties: false,
    },
    idempotent: true,
    alone: true,
    graceMs: changeGraceMs,
    execute: ({ path, content }, { signal }) =>
      folder.change(path, async (place) => {
        const { text, kept } = await withFile(folder, place, ({ file, size }) =>
          inFormOf(file, size, content, signal),
        ).catch((error) => (error.code === 'ENOENT' ? { text: content, kept: [] } : Promise.reject(error)))
        const bytes = utf8Of(text)
        const verb = (await replaceFile(place, bytes, signal)) ? 'Replaced' : 'Created'
        const note = kept.length > 0 ? `, and kept its ${kept.join(' and ')}` : ''
        return `${verb} ${folder.nameOf(place)} (${plural(bytes.length, 'byte')})${note}.`
      }),
  })
}
