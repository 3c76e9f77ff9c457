import { readdirSync, readFileSync } from 'node:fs'
import { mockProvider } from 'tableread'

// Real traffic lives in a folder beside the checkout. Without it these tests fail: they never skip.
const shared = new URL('../../../shared/', import.meta.url)
const read = (path) => readFileSync(new URL(path, shared), 'utf8')

const files = { chat: 'openai-chat', responses: 'openai-responses', anthropic: 'anthropic', gemini: 'gemini' }
const firstParty = /^api\.(openai|anthropic)\.com$|(^generativelanguage|aiplatform)\.googleapis\.com$/

export const protocols = Object.keys(files)

export function exchangesIn(file) {
  const lines = read(`corpus/${file}.jsonl`).trim().split('\n')
  return lines.map((line) => JSON.parse(line))
}

/** Exchanges with the providers' own hosts. */
export const recorded = Object.entries(files).flatMap(([protocol, file]) =>
  exchangesIn(file)
    .filter(({ host }) => firstParty.test(host))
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

/** Sends a request to a fresh mock. */
export async function replay({ path, request, sentHeaders = {} }, script = ['Fine.']) {
  const provider = mockProvider(script)
  // The bodies are stored decompressed.
  const headers = { ...sentHeaders, 'content-encoding': 'identity' }
  const init = { method: 'POST', headers, body: JSON.stringify(request) }
  const response = await provider.fetch(`http://mock.invalid${path}`, init)
  return { status: response.status, headers: response.headers, text: await response.text(), seen: provider.requests[0] }
}
