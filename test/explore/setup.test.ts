import 'tableread/explore/setup'
import OpenAI from 'openai'
import { explore } from 'tableread/explore'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loop, oneCall } from './loop.ts'
import { chatWith } from './sdks.ts'

const realFetch = vi.hoisted(() => {
  const stub = vi.fn(async () => new Response('real'))
  vi.stubGlobal('fetch', stub)
  return stub
})

// As a module of the agent's would, at import.
const client = new OpenAI({ baseURL: 'http://provider.invalid/v1', logLevel: 'off' })
const savedSetTimeout = setTimeout
const beforeTool = () => new Promise((resolve) => savedSetTimeout(resolve, 600_000))
const agent = loop({ connect: () => chatWith(client, true), beforeTool })

test.each([false, true])('a client and a timer from import time follow the world (fake timers: %s)', async (fake) => {
  if (fake) vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  expect(await explore({ script: oneCall, agent, inject: ['outage', 'crash'] })).toMatchObject({ status: 'complete' })
  expect(realFetch).not.toHaveBeenCalled()
})

test('outside an exploration, fetch, timers and dates are real', async () => {
  const response = await fetch('http://provider.invalid/v1/chat/completions', { method: 'POST' })
  expect(await response.text()).toBe('real')
  expect(await new Promise((resolve) => setTimeout(resolve, 1, 'fired'))).toBe('fired')
  expect(new Date().constructor).toBe(Date)
})
