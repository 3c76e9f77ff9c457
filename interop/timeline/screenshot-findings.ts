// Makes docs/images/findings.png from a search of the README's agent: node interop/timeline/screenshot-findings.ts
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { supportAgent } from '../../examples/find-a-bug/agent.ts'
import { ExploreError, explore } from '../../src/explore/index.ts'
import { call } from '../../src/index.ts'
import { withScratchFolder } from '../../src/process/scratch.ts'
import { launch } from './browser.ts'

await withScratchFolder('screenshot', async (folder) => {
  const html = join(folder, 'findings.html')
  await explore({
    input: 'Refund order 42.',
    script: [call('refund', { order: 42 }), 'Refunded.'],
    agent: (world) => supportAgent({ fetch: world.fetch, refund: world.tool('refund', async () => 'Paid back.') }),
    html,
  }).catch((error) => {
    if (!(error instanceof ExploreError)) throw error
  })
  const browser = await launch()
  const tab = await browser.newPage({ viewport: { width: 1360, height: 1012 }, deviceScaleFactor: 1.5 })
  await tab.goto(pathToFileURL(html).href)
  await tab.screenshot({ path: fileURLToPath(new URL('../../docs/images/findings.png', import.meta.url)) })
  await browser.close()
})
