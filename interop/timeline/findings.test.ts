import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { call } from 'tableread'
import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { chat, search } from '../../test/explore/chat.ts'
import { launch } from './browser.ts'

const browser = await launch()
afterAll(() => browser.close())

const phone = { viewport: { width: 360, height: 740 } }

/** Searches, and opens the page. The test fails if that throws, is refused anything, or loads anything. */
async function pageOf(options, context = {}) {
  const html = join(workspace(), 'new folder', 'findings.html')
  const report = await search({ ...options, html })
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...context })
  const url = pathToFileURL(html).href
  const troubles = []
  page.on('pageerror', (error) => troubles.push(error.message))
  page.on('console', (message) => troubles.push(message.text()))
  page.on('request', (request) => request.url() === url || troubles.push(request.url()))
  onTestFinished(async () => {
    await page.close()
    expect(troubles).toEqual([])
  })
  await page.goto(url)
  const overflow = () => page.evaluate('document.documentElement.scrollWidth - innerWidth')
  return { page, report, html, overflow, open: page.locator('article:visible'), sheet: page.locator('.sheet:visible') }
}

/** It saves an exchange only when that has ended well. */
const forgetful =
  (names = ['refund'], result = 'Paid back.') =>
  (world) => {
    const tools = Object.fromEntries(names.map((name) => [name, world.tool(name, () => result)]))
    const db = world.durable('db', () => ({ async save() {} }))
    let saved = []
    return async (input, options) => {
      const messages = [...saved]
      await chat(world, tools, { messages })(input, options)
      await db.save()
      saved = messages
    }
  }
const script = [call('refund', { order: 42 }), 'Done.']
const one = { script, agent: forgetful(), inject: ['fault'] }

test.each([true, false])('a story is beside the undisturbed run, in lanes (scripts: %s)', async (javaScriptEnabled) => {
  const { page, open, sheet } = await pageOf(one, { javaScriptEnabled })
  expect(await open.innerText()).toMatch(/refund had finished.*Save each step.*replay: \['request 2: /s)
  const own = await open.locator('li > .own:has(p)').allInnerTexts()
  const [moved, broke] = [/^DISRUPTION request 2/, /\nBREACH refund had finished/].map((mark) =>
    own.findIndex((text) => mark.test(text)),
  )
  expect([own[moved - 1], own[broke - 1]]).toEqual(['Request 2 has 3 items.', 'The user asks "Are you still there?"'])
  const places = []
  for (const name of ['user', 'model', 'tools', 'store'])
    places.push((await open.locator('.calm').getByRole('img', { name }).first().boundingBox()).x)
  expect(places).toEqual([...new Set(places)].sort((a, b) => a - b))

  await open.locator('.breach button').click()
  const missing = await sheet.locator('.history').first().locator('.dropped b').allInnerTexts()
  expect(missing).toEqual(['user', 'call of refund', 'result of refund', 'model'])
  await page.keyboard.press('Escape')
  expect(await sheet.count()).toBe(0)
})

test('the grid has what held, what broke and what was not tried, and leads to the finding', async () => {
  const { page, open, sheet, report } = await pageOf({ ...one, inject: ['fault', 'cancel'] })
  expect(await page.getByTitle(/^request 1, fault/).getAttribute('title')).toMatch(/: \d+ held$/)
  await page.getByTitle(/^request 2, fault: \d+ broke a law/).click()
  await sheet.getByRole('link').first().click()
  await expect.poll(() => sheet.count()).toBe(0)
  expect(await open.locator('.kind code').innerText()).toBe('remembers-results:refund:fault')
  const counts = (await page.locator('.legend').innerText()).match(/\d+/g).map(Number)
  expect(counts.reduce((a, b) => a + b)).toBe(report.runs - 1)
  expect(await page.locator('#gaps').count()).toBe(Number(report.unchecked.length > 0))

  const capped = await pageOf({ ...one, maxRuns: 5 })
  expect(await capped.page.locator('.legend').innerText()).toMatch(/\d\d not tried/)
  expect(await capped.page.locator('#gaps').innerText()).toContain('The cap of 5 runs')
})

test('known findings and a doubt are on the page', async () => {
  const known = join(workspace(), 'known.yaml')
  const { page, open } = await pageOf({ ...one, known, updateKnown: true })
  expect(await open.innerText()).toContain('Known, so it fails no test')
  expect(await page.locator('.legend').innerText()).not.toContain('broke')
  const doubted = await pageOf({ script, agent: () => () => Promise.reject(new Error('No database.')) })
  expect(await doubted.open.innerText()).toMatch(/inconclusive.*No database/s)
})

test('text stays text, and secrets are masked', async () => {
  const secret = 'Zq8'.repeat(14)
  vi.stubEnv('SHOP_TOKEN', secret)
  onTestFinished(() => void vi.unstubAllEnvs())
  const nasty = `</pre></aside></script><img src=x onerror=alert(1)>"'\u202e ${secret}`
  const { page, open, sheet, html } = await pageOf({
    ...one,
    input: nasty,
    script: [call('refund', { note: nasty }), nasty],
    agent: forgetful(['refund'], `${nasty} `.repeat(100)),
  })
  await open.getByRole('button', { name: 'refund takes effect.' }).first().click()
  expect(await sheet.innerText()).toContain('<img src=x onerror=alert(1)>"\'\\u202e [masked]')
  expect(await page.locator('img').count()).toBe(0)
  expect(readFileSync(html, 'utf8')).not.toMatch(/Zq8Zq8|\u202e/)
})

test('50 findings fit a phone, and keys move through them', async () => {
  const names = Array.from({ length: 50 }, (_, at) => `a_tool_with_a_rather_long_name_${at}`)
  const agent = (world) => {
    const twice = (run) => (args) => run(args).then(() => run(args))
    return chat(world, Object.fromEntries(names.map((name) => [name, twice(world.tool(name, () => 'Done.'))])))
  }
  const many = { script: [...names.map((name) => call(name, {})), 'Done.'], agent, maxRuns: 3 }
  const { page, open, html, overflow } = await pageOf(many, phone)
  expect(await page.locator('nav a.broke').count()).toBe(50)
  expect(await overflow()).toBe(0)
  expect(statSync(html).size).toBeLessThan(3e6)
  await page.keyboard.press('j')
  await expect.poll(() => open.locator('.breach').innerText()).toContain(`${names[1]} took effect twice`)
})

test('a run of 250 turns keeps its disruption and its breach, and a phone shows one run at a time', async () => {
  const agent = (world) => chat(world, { refund: world.tool('refund', () => 'Paid. '.repeat(100)) })
  const options = { script, agent, replay: ['request 1: never stops calling'] }
  const { page, open, html, overflow } = await pageOf(options, { ...phone, colorScheme: 'dark' })
  expect(statSync(html).size).toBeLessThan(3e6)
  expect(await open.locator('.runs').innerText()).toMatch(/DISRUPTION request.*more steps.*BREACH/s)
  expect(await overflow()).toBe(0)
  await page.getByLabel('Show the undisturbed run').first().check()
  expect(await open.locator('.runs').innerText()).not.toContain('DISRUPTION')
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor')
  expect(await background()).toBe('rgb(17, 19, 23)')
  await page.getByRole('button', { name: 'Light or dark' }).click()
  expect(await background()).toBe('rgb(246, 246, 243)')
}, 120_000)
