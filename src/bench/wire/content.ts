import { type Content, contentText, type Item } from '../../model/items.ts'

/** Media given as a URL, which may be a data URL. */
export function mediaAt(url: string | null | undefined): { url?: string; mediaType?: string; data?: string } {
  const [head, mediaType] = url?.match(/^data:([^;,]*)(?:;[^,]*)?;base64,/) ?? []
  if (head) return { mediaType, data: url?.slice(head.length) }
  return url ? { url } : {}
}

/** One text alone is a string on every protocol, however the client wrapped it. */
export function simplest(content: Content[]): string | Content[] {
  const [first] = content
  return content.length === 1 && first?.type === 'text' ? first.text : content
}

/** Moves the system messages that open a history into the instructions, where other protocols keep them. */
export function splitInstructions(all: Item[], given?: string | null): { instructions?: string; items: Item[] } {
  const texts = given ? [given] : []
  let opening = 0
  for (const item of all) {
    if (item.type !== 'input' || item.role !== 'system') break
    texts.push(contentText(item.content))
    opening++
  }
  return { instructions: texts.length > 0 ? texts.join('\n\n') : undefined, items: all.slice(opening) }
}
