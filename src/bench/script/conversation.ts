import type { Content, Item } from '../../model/items.ts'
import { masker } from '../../secrets/masker.ts'
import { excerpt, plural } from '../../text/words.ts'
import type { CapturedRequest } from './request.ts'

const itemsShown = 12
const toolsShown = 8

/** Masked first, since what is left of a secret that was cut may not be known for one. */
const shown = (text: string): string => excerpt(masker().text(text))

function contentLine(content: string | readonly Content[]): string {
  if (typeof content === 'string') return shown(content)
  return shown(content.map((piece) => (piece.type === 'text' ? piece.text : `<${piece.type}>`)).join(' '))
}

export function row(label: string, text: string): string {
  return `${label.padEnd(9)} ${text}`
}

export function itemLine(item: Item): string {
  switch (item.type) {
    case 'input':
      return row(item.role, contentLine(item.content))
    case 'text':
      return row('model', shown(item.text))
    case 'reasoning':
      return row('thinks', shown(item.text))
    case 'call':
      return row('call', `[${excerpt(item.id)}] ${excerpt(item.name)} ${shown(item.args)}`)
    case 'result':
      return row(item.isError ? 'error' : 'result', `[${excerpt(item.callId)}] ${contentLine(item.content)}`)
  }
}

function concerns(item: Item, callId: string | undefined): boolean {
  return (item.type === 'call' && item.id === callId) || (item.type === 'result' && item.callId === callId)
}

/** A request as a short conversation: its end, and every line about `callId`, which gets an arrow. */
export function conversationOf(request: CapturedRequest, callId?: string): string {
  const lines: string[] = []
  if (request.instructions) lines.push(`  ${row('system', shown(request.instructions))}`)
  if (request.tools.length > 0) {
    const names = request.tools.slice(0, toolsShown).map((tool) => excerpt(tool.name))
    const more = request.tools.length - names.length
    lines.push(`  ${row('tools', names.join(', ') + (more > 0 ? ` and ${more} more` : ''))}`)
  }
  let skipped = 0
  request.items.forEach((item, index, { length }) => {
    const marked = concerns(item, callId)
    if (!marked && index > 0 && index < length - itemsShown) {
      skipped++
      return
    }
    if (skipped > 0) lines.push(`  … ${plural(skipped, 'item')}`)
    skipped = 0
    lines.push(`${marked ? '→' : ' '} ${itemLine(item)}`)
  })
  return lines.map((line) => `  ${line}`).join('\n')
}
