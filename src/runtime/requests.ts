import type { Content, Item } from '../model/items.ts'
import type { Model, ModelRequest } from '../model/model.ts'
import { portableFor } from '../model/portable.ts'
import { requestOver } from '../model/shared-history.ts'
import { withinBytes } from '../text/utf8.ts'
import type { Message } from './core/facts.ts'
import { itemsOf } from './core/history.ts'
import type { State } from './core/state.ts'
import type { Setup } from './options.ts'

const summaryInstructions = `Summarise this conversation between a user and an agent, so that the agent can carry on from your summary alone.
Keep what the user asked for and their constraints, what was decided, what each tool call changed or found, and what is left to do.
Say of each request whether it is done. Keep names, paths, ids and numbers exact. Reply with the summary only.`

/** A history as one model may see it. Each item is translated once, so a turn's cost does not grow with the run. */
class Translation {
  readonly source: readonly Item[]
  readonly items: Item[] = []
  readonly #translate: ReturnType<typeof portableFor>
  #read = 0

  constructor(model: Model, source: readonly Item[]) {
    this.source = source
    this.#translate = portableFor(model.name)
  }

  readUpTo(length: number): void {
    while (this.#read < length) {
      const item = this.#translate(this.source[this.#read++] as Item)
      if (item) this.items.push(Object.freeze(item))
    }
  }
}

/** A summary cannot keep media, but it can say that there was some. */
function textOf(content: Message): string {
  if (typeof content === 'string') return content
  const label = (piece: Exclude<Content, { type: 'text' }>): string =>
    `[${[piece.type, 'name' in piece && piece.name, piece.mediaType].filter(Boolean).join(' ')}, not shown]`
  return content.map((piece) => (piece.type === 'text' ? piece.text : label(piece))).join('\n')
}

function lineOf(item: Item): string {
  switch (item.type) {
    case 'input':
      return `[${item.role}] ${textOf(item.content)}`
    case 'text':
      return `[agent] ${item.text}`
    case 'call':
      return `[call ${item.id}] ${item.name} ${item.args}`
    case 'result':
      return `[${item.isError ? 'error' : 'result'} ${item.callId}] ${textOf(item.content)}`
    case 'reasoning':
      return ''
  }
}

/** Halving cuts the longest lines first, so that a huge result does not push out what the user said. */
function transcriptOf(items: readonly Item[], halvings: number): string {
  const lines = items.map(lineOf).filter(Boolean)
  const sizes = lines.map((line) => Buffer.byteLength(line)).sort((a, b) => a - b)
  const budget = Math.ceil(sizes.reduce((sum, size) => sum + size + 2, 0) / 2 ** halvings)
  let left = budget
  const firstTooLong = sizes.findIndex((size, index) => {
    if ((size + 2) * (sizes.length - index) > left) return true
    left -= size + 2
    return false
  })
  const lineBytes = firstTooLong < 0 ? Infinity : Math.max(200, Math.floor(left / (sizes.length - firstTooLong)) - 2)
  return withinBytes(lines.map((line) => withinBytes(line, lineBytes)).join('\n\n'), Math.max(200, budget))
}

/** Builds one run's requests. */
export class Requests {
  readonly #setup: Setup
  readonly #translations = new Map<Model, Translation>()

  constructor(setup: Setup) {
    this.#setup = setup
  }

  forTurn(model: Model, { history }: State): ModelRequest {
    let translation = this.#translations.get(model)
    if (translation?.source !== history.log) {
      translation = new Translation(model, history.log)
      this.#translations.set(model, translation)
    }
    translation.readUpTo(history.length)
    const { instructions, toolSpecs: tools, output, settings } = this.#setup
    return requestOver(translation.items, { instructions, tools, outputSchema: output?.json, settings })
  }

  /** The history goes as text, which no provider's rules on calls and signatures apply to. */
  forSummary({ history, compaction }: State, upTo: number): ModelRequest {
    const content = transcriptOf(itemsOf(history, 0, upTo), compaction?.halvings ?? 0).toWellFormed()
    return {
      instructions: summaryInstructions,
      items: [{ type: 'input', role: 'user', content: content || '(nothing was said)' }],
      settings: { providerOptions: this.#setup.settings?.providerOptions },
    }
  }
}
