import { isDeepStrictEqual } from 'node:util'
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/sdk/types.js'
import { type Content, contentText } from '../../model/items.ts'
import { plural } from '../../text/words.ts'
import { imageTypeOf, maxImageBytes } from './images.ts'

function text(...lines: (string | undefined)[]): Content {
  return { type: 'text', text: lines.filter(Boolean).join('\n') }
}

/** Data that not every provider takes is named, and left out. */
function media(data: string, mediaType = 'binary data'): Content {
  const bytes = Buffer.from(data, 'base64')
  const imageType = bytes.length <= maxImageBytes && imageTypeOf(bytes)
  if (imageType) return { type: 'image', mediaType: imageType, data: bytes.toString('base64') }
  return text(`[Not shown: ${plural(bytes.length, 'byte')} of ${mediaType}]`)
}

function contentOf(block: ContentBlock): Content[] {
  if (block.type === 'text') return /\S/.test(block.text) ? [text(block.text)] : []
  if (block.type === 'resource_link') return [text(`[Link to ${block.name}: ${block.uri}]`, block.description)]
  if (block.type !== 'resource') return [media(block.data, block.mimeType)]
  const { resource } = block
  const label = `[Resource ${resource.uri}]`
  return 'text' in resource ? [text(label, resource.text)] : [text(label), media(resource.blob, resource.mimeType)]
}

/** The SDK has parsed it, and a long id that came as a number has lost its last digits by then. */
function structuredText(content: object): string {
  let isRounded = false
  const json = JSON.stringify(content, (_, value) => {
    isRounded ||= Number.isInteger(value) && !Number.isSafeInteger(value)
    return value
  })
  return isRounded ? `${json}\n[Numbers of 16 digits or more may have been rounded. Do not use them as ids.]` : json
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json)
  } catch {
    return json
  }
}

/**
 * Most servers repeat their structured result in `content`: as JSON or, where their SDK wrapped a plain value in an
 * object of one key, as that value, or with a block for each entry of a list.
 */
function repeats(content: ContentBlock[], structured: object): boolean {
  const texts = content.flatMap((block) => (block.type === 'text' ? block.text : []))
  const values = texts.map(parsed)
  const [only, ...others] = Object.values(structured)
  if (only === undefined || values.some((value) => isDeepStrictEqual(value, structured))) return true
  const forms = [texts, values, content].flatMap((list) => [list, ...list])
  return others.length === 0 && forms.some((form) => isDeepStrictEqual(form, only))
}

export function messageOfResult({ content, structuredContent }: CallToolResult): string | Content[] {
  const pieces = content.flatMap(contentOf)
  if (structuredContent && (pieces.length === 0 || !repeats(content, structuredContent))) {
    pieces.push(text(structuredText(structuredContent)))
  }
  return pieces.every(({ type }) => type === 'text') ? contentText(pieces) : pieces
}
