// Holds the rules on fields to the official SDKs' types, in both directions. Where the two differ, the reason is
// listed here, and a reason that no longer excuses anything fails too.

import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { definitions } from '../../src/bench/wire/protocols.ts'
import { Mutator } from './mutants.ts'
import { isSelfContained, protocols, recorded } from './recorded.ts'
import { sdkTypes } from './sdk-types.ts'

const shapeRules = ['request-shape', 'field-type', 'field-value', 'foreign-field']
/** These word some flaws of shape in their own way, such as a message with no content. */
const nearShapeRules = [...shapeRules, 'role', 'empty-content', 'tool-name', 'tool-schema', 'parameters', 'media']

// Each pattern is matched against "place: change".

const anyOf = (words) => `(${words.trim().split(/\s+/).join('|')})`
/** These fields, blocks or tools, and all that is in them. */
const allOf = (names) => new RegExp(`[.<]${anyOf(names)}\\b`)
/** What is in these fields. Their own kind is checked. */
const insideOf = (names) => new RegExp(`\\.${anyOf(names)}(\\[\\])?(<\\w+>)?\\.`)
const newValueOf = (names) => new RegExp(`\\.${anyOf(names)}(\\[\\])?: a new value$`)

const newTypes = {
  'A block or a tool of a new type passes':
    /(\[\]|\.(tool|caller|content|definition|tool_choice))(<[^>]*>)?\.type: a new value$/,
}
const nullIsAbsent = { 'Recordings show that the API takes null for a field that is left out': /: null$/ }

/** What the types allow and the mock refuses. */
const stricter = {
  chat: {},
  responses: {
    'Only a stored prompt or conversation stands in for these': /^\.(input|model): left out$/,
    'An output must name its call or its tool': /<function_call_output>\.(call_id|name): (left out|null)$/,
    'The API is quoted to refuse input parts from the assistant': /assistant>\.content.*input_/,
  },
  anthropic: {},
  gemini: { 'The reference requires it': /functionDeclarations\[\]\.name: left out$/ },
}

/** What the types refuse and the mock lets pass, in a field that some recording has. */
const laxer = {
  chat: { ...newTypes, ...nullIsAbsent },
  responses: {
    ...newTypes,
    ...nullIsAbsent,
    'Recordings or clients do without these':
      /(<function>\.(parameters|strict)|<(reasoning|message assistant)>\.(id|status)|\.annotations|<input_image>\.detail): (left out|null, though required)$/,
    'Earlier types had a string here': /<mcp_call>\.error: string$/,
    'The list grows often': newValueOf('connector_id'),
  },
  anthropic: { ...newTypes, 'The list grows often': newValueOf('allowed_callers (?<=<server_tool_use>.)name') },
  gemini: {
    ...nullIsAbsent,
    "Protobuf's JSON takes one value for a list of one": new RegExp(
      `\\.${anyOf('parts tools safetySettings anyOf mcpServers responseFormat partialArgs')}: object$|` +
        `\\.${anyOf('required enum propertyOrdering allowedFunctionNames stopSequences')}: string$`,
    ),
    "Protobuf's JSON takes a number for an enum or for a 64-bit integer": new RegExp(
      `\\.${anyOf(`type mode category threshold method responseModalities thinkingLevel serviceTier mediaResolution
      toolType outcome language behavior scheduling (min|max)(Items|Length|Properties)`)}(\\[\\])?: number$`,
    ),
    "The list differs between Google's two APIs": newValueOf('category'),
  },
}

/** The same, in the fields that no recording has. */
const unread = {
  chat: {
    'A rare setting': insideOf('policy'),
    'The content of this old role may be null, and so absent': /<function>\.content: left out$/,
  },
  responses: {
    'Items that the API writes for its built-in tools': allOf(`
      (apply_patch|image_generation|local_shell|shell|code_interpreter|computer|file_search|web_search)_call
      (clock|video_metadata|video_read)_call(_output)? program(_output)? configuration_update current_time_reminder
      reasoning_deadline`),
    'What the API writes inside other items': new RegExp(
      `${insideOf('annotations logprobs error acknowledged_safety_checks').source}|<mcp_list_tools>\\.(error|tools\\[\\].*\\.)`,
    ),
    'Rare tools, parts and settings': allOf(
      'image_generation video_read input_video_reference (?<=reasoning.)experimental',
    ),
    'The inside of rare settings': insideOf(`access_programs background_options image storage_routing policy variables
      network_policy (?<=<file_search>.)filters ranking_options environment image_settings (?<=<input_audio>.)format`),
    'These lists grow often too': newValueOf('memory_limit environment (?<=<mcp_call>.)status'),
    'Another form of the same thing does without it':
      /(<web_search_preview>.*\.type|<local_shell_call_output>\.id): (left out|null, though required)$/,
    'The part is refused as a whole, or is not one of this role':
      /<assistant>\.content\[\]<(input_|output_text>\.prompt_cache)/,
  },
  anthropic: {
    'The SDK sends these as headers': /^\.(betas|user_profile_id|workspace_id)\b/,
    'The rules on tools read only those in `tools`': /\.definition(<\w+>)?\.(type|name|input_schema)\b/,
    'Rare blocks, tools and settings':
      allOf(`fallback mcp_tool_listing browser_state tool_changes (browser|computer)_toolset\\w*
      tool_search_tool_(bm25|regex) tool_configuration advisor_(redacted_)?result
      text_editor_code_execution_(create|str_replace|view)_result`),
    'The inside of rare settings': insideOf(`transformations billing_policy compaction container diagnostics
      fallback_credit_token fallbacks task_budget resumption block_binding url_sources configs default_config
      (?<=<mcp_toolset>.)tools`),
    'These lists grow often too': newValueOf(
      'error_code (?<=(trigger|keep|clear_at_least)<\\w+>.)type (?<=_output>.)type',
    ),
  },
  gemini: {
    'Rare settings': allOf(`audioTranscription(Config)? mediaProcessing (speech|document|spreadsheet|audio)Metadata
      modelSelectionConfig enableAffectiveDialog enableEnhancedCivicAnswers translationConfig`),
    'The inside of built-in tools and rare settings': insideOf(`retrieval googleMaps mcpServers computerUse
      enterpriseWebSearch exaAiSearch googleSearch googleSearchRetrieval parallelAiSearch fileSearch retrievalConfig
      mediaResolution videoMetadata partialArgs responseFormat routingConfig speechConfig imageConfig`),
    'These lists grow often too': newValueOf(
      'serviceTier method mediaResolution toolType outcome language behavior scheduling',
    ),
  },
}

/** Straight from the codec, as there are some 70,000 changes to judge and it gives every broken rule at once. */
function flawsOf(protocol, { path, request }, rules) {
  const envelope = { serial: 1, path, headers: {}, text: '', model: path.match(/models\/([^:]*):/)?.[1] }
  const read = definitions[protocol].codec().read(request, envelope)
  const broken = 'rule' in read ? [read] : [...read.violations()]
  return broken.filter(({ rule }) => rules.includes(rule)).map(({ message }) => message)
}

function compare(protocol, type, exchanges, mutator) {
  const outcome = { allowed: 0, refused: 0, falseAlarms: [], missed: [] }
  // A value that was put in can break a rule itself, so a change to it must break another.
  const flawsBefore = new Map()
  for (const exchange of exchanges) {
    for (const { place, change, isAllowed } of mutator.mutate(exchange.request, type)) {
      const flaws = flawsOf(protocol, exchange, isAllowed ? shapeRules : nearShapeRules)
      if (change === 'unchanged') flawsBefore.set(place, flaws)
      else if (isAllowed) {
        outcome.allowed++
        if (flaws.length > 0) outcome.falseAlarms.push(`${place}: ${change}`)
      } else {
        outcome.refused++
        if (flaws.every((flaw) => flawsBefore.get(place).includes(flaw))) outcome.missed.push(`${place}: ${change}`)
      }
    }
  }
  return outcome
}

const unexcused = (changes, reasons) =>
  changes.filter((change) => !Object.values(reasons).some((pattern) => pattern.test(change)))

const idle = (changes, reasons) =>
  Object.keys(reasons).filter((reason) => !changes.some((change) => reasons[reason].test(change)))

const types = sdkTypes()
const sizeOf = ({ request }) => JSON.stringify(request).length

describe.each(protocols)('%s', (protocol) => {
  // Google also serves Chat, with rules of its own.
  const isOwn = (each) => each.protocol === protocol && (protocol === 'gemini' || !each.host.includes('google'))
  const exchanges = recorded.filter((each) => isOwn(each) && each.status === 200 && isSelfContained(each))

  test('each field of the recorded requests is held to its type', async ({ annotate }) => {
    // The order decides in which request a field is changed.
    const order = fc.shuffledSubarray(exchanges, { minLength: exchanges.length })
    const [shuffled] = await fc.sample(order, { numRuns: 1, seed: Number(process.env.FUZZ_SEED ?? 10) })
    const outcome = compare(protocol, types[protocol], shuffled, new Mutator({ grows: false }))
    const { allowed, refused, falseAlarms, missed } = outcome
    await annotate(
      `${falseAlarms.length} of ${allowed} allowed changes refused, ${missed.length} of ${refused} others let pass`,
    )
    expect(Math.min(allowed, refused)).toBeGreaterThan(40)
    expect.soft(unexcused(falseAlarms, stricter[protocol])).toEqual([])
    expect.soft(unexcused(missed, laxer[protocol])).toEqual([])
    expect(idle(missed, laxer[protocol])).toEqual([])
  })

  test('so is each field and block that the types know', async ({ annotate }) => {
    const smallestFirst = exchanges.toSorted((a, b) => sizeOf(a) - sizeOf(b))
    const outcome = compare(protocol, types[protocol], smallestFirst, new Mutator({ grows: true }))
    const { allowed, refused, falseAlarms, missed } = outcome
    await annotate(
      `${falseAlarms.length} of ${allowed} allowed changes refused, ${missed.length} of ${refused} others let pass`,
    )
    expect(Math.min(allowed, refused)).toBeGreaterThan(300)
    expect.soft(unexcused(falseAlarms, stricter[protocol])).toEqual([])
    expect.soft(unexcused(missed, { ...laxer[protocol], ...unread[protocol] })).toEqual([])
    expect([...idle(falseAlarms, stricter[protocol]), ...idle(missed, unread[protocol])]).toEqual([])
  })
})
