import { readdirSync, readFileSync } from 'node:fs'
import { mockProvider } from 'tableread'

// Real traffic lives in a folder beside the checkout. Without it these tests fail: they never skip.
const shared = new URL('../../../shared/', import.meta.url)
const read = (path) => readFileSync(new URL(path, shared), 'utf8')

const files = { chat: 'openai-chat', responses: 'openai-responses', anthropic: 'anthropic', gemini: 'gemini' }
const firstParty = /^api\.(openai|anthropic)\.com$|(^generativelanguage|aiplatform)\.googleapis\.com$/

export const protocols = Object.keys(files)

export function linesOf(file) {
  const lines = read(`${file}.jsonl`).trim().split('\n')
  return lines.map((line) => JSON.parse(line))
}

export const exchangesIn = (file) => linesOf(`corpus/${file}`)

/** Every exchange that has its request, with any host. The files overlap, so each comes once. */
export function allExchanges() {
  const names = readdirSync(new URL('corpus', shared), { recursive: true }).filter((name) => name.endsWith('.jsonl'))
  const all = names.sort().flatMap((name) => exchangesIn(name.replace('.jsonl', '')))
  return [...new Map(all.filter(({ request }) => request).map((each) => [each.id, each])).values()]
}

export const isFirstParty = ({ host }) => firstParty.test(host)

/** Exchanges with the providers' own hosts. */
export const recorded = Object.entries(files).flatMap(([protocol, file]) =>
  exchangesIn(file)
    .filter(isFirstParty)
    .map((exchange) => ({ ...exchange, protocol })),
)

/** False if part of the conversation is on the server. */
export const isSelfContained = ({ request }) => !(request.previous_response_id || request.conversation)

/** The model requests of real agent CLIs. */
export const captured = readdirSync(new URL('captures', shared), { recursive: true })
  .filter((file) => file.endsWith('.json'))
  .flatMap((file) =>
    (JSON.parse(read(`captures/${file}`)).requests ?? []).flatMap(({ method, path, headers, body }, index) =>
      method === 'POST' ? { id: `${file}#${index}`, path, sentHeaders: headers, request: body } : [],
    ),
  )

/** Sends a request to a fresh mock, within this process. The host in the URL may choose a dialect. */
export async function replay({ host = 'mock.invalid', path, request, sentHeaders = {} }, script = ['Fine.']) {
  const provider = mockProvider(script)
  // The bodies are stored decompressed.
  const headers = { ...sentHeaders, 'content-encoding': 'identity' }
  const init = { method: 'POST', headers, body: JSON.stringify(request) }
  const response = await provider.fetch(`http://${host}${path}`, init)
  return { status: response.status, headers: response.headers, text: await response.text(), seen: provider.requests[0] }
}
