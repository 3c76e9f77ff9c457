// docs/laws.md is the source of the broken agents: each law's diff is undone in a copy of the code, which must then tell
// the page's story. To write the stories anew: npx vitest run examples/laws/laws.test.ts --update

import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { call } from 'tableread'
import type { ExploreOptions, Law } from 'tableread/explore'
import { expect, test } from 'vitest'
import { importChanged, sidesOf, storyOf } from '../../test/explore/manual.ts'
import { supportAgent } from './agent.ts'
import { exploreSupport } from './search.ts'

const page = resolve('docs/laws.md')
const chat = ['It is done.']

const runs: Record<Law, Partial<ExploreOptions>> = {
  'effect-once': { replay: ['tool refund: crash after'] },
  'whole-arguments': { replay: ['request 1: an argument of the wrong type'] },
  'approval-first': { replay: [], script: [call('close_account', {}), 'Done.'] },
  'quiet-after-cancel': { replay: ['write store.save (2): cancel'] },
  'paired-history': { replay: ['write store.save (3): fail'] },
  terminates: { replay: ['request 1: lasting rate_limit'] },
  'usable-afterwards': { replay: ['request 1: auth'] },
  'resume-completes': { replay: ['request 1: crash'] },
  'prompt-cancel': { replay: ['request 1: rate_limit, then cancel'] },
  'retry-after': { replay: ['request 1: rate_limit'] },
  'remembers-results': { replay: ['request 2: cancel'] },
  'faithful-history': { replay: ['request 1: crash'] },
  'input-delivered': { replay: ['request 1: steer'], script: chat },
  'honest-success': { replay: ['request 1: length inside text'], script: chat },
  'same-outcome': { replay: ['request 1: stop with calls'] },
}

async function agentWithout(fix: string): Promise<typeof supportAgent> {
  const { before, after } = sidesOf(fix)
  const paths: [string, string] = ['examples/laws/agent.ts', 'examples/laws/model.ts']
  return (await importChanged(paths, after, before, resolve('node_modules'))).supportAgent
}

test.each(Object.entries(runs))('the fixed agent keeps %s', async (_, run) => {
  expect(await exploreSupport(supportAgent, run)).toMatchObject({ runs: 1, failures: [], advice: [] })
})

test("without its fix, the agent breaks each law with the page's story", async () => {
  let text = readFileSync(page, 'utf8')
  for (const [law, run] of Object.entries(runs)) {
    const section = new RegExp(`(### ${law}\n[^]*?\`\`\`text\n)[^]*?(\`\`\`\n[^]*?\`\`\`diff\n([^]*?)\`\`\`)`)
    const [, before, after, diff] = section.exec(text) ?? expect.unreachable(`${law} lacks a story or a diff`)
    const report = await exploreSupport(await agentWithout(diff ?? ''), run).catch((error) => error.report)
    text = text.replace(section, () => before + storyOf(report, law) + after)
  }
  await expect(text).toMatchFileSnapshot(page)
})
