// Points a command's Azure OpenAI clients at the mock.
//
// Azure's variables are only replaced, never added. Python's `openai` module refuses to choose a provider when it finds
// the variables of both.
//
// In Node, `new AzureOpenAI({ endpoint })` throws while OPENAI_BASE_URL is set, and `new OpenAI()` reaches the real API
// while it is not. No environment suits both. So a few lines are loaded before the program, which show that one
// constructor an endpoint in place of the variable, and send its requests to the mock even if its endpoint is written in the code.

import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import type { Environment } from '../../secrets/environment.ts'

/** The second is LiteLLM's. */
const endpointNames = ['AZURE_OPENAI_ENDPOINT', 'AZURE_API_BASE']

const preload = String.raw`
const { env } = process, send = fetch
const isAzure = () => /new \w*AzureOpenAI\b/.test(new Error().stack.split('\n', 6).join())
const forAzure = new Map([['OPENAI_BASE_URL'], ['AZURE_OPENAI_ENDPOINT', env.TABLEREAD_URL]])
process.env = new Proxy(env, {
  get: (_, name) => (forAzure.has(name) && isAzure() ? forAzure.get(name) : env[name]),
  set: (_, name, value) => Reflect.set(env, name, value),
})
globalThis.fetch = (url, init) => {
  const [path] = /\/openai\/[^?]+\?(.*&)?api-version=.*/.exec(url) ?? []
  return send(path && env.TABLEREAD_URL ? env.TABLEREAD_URL + path : url, init)
}`

function hasOpenAiPackage(cwd: string): boolean {
  const folders = createRequire(resolve(cwd, 'program.js')).resolve.paths('openai') ?? []
  return folders.some((folder) => existsSync(join(folder, 'openai')))
}

/** `own` has the user's variables, with those in `.env` files. */
export function azureVariables(url: string, own: Environment, cwd: string): Environment {
  const endpoints = endpointNames.filter((name) => own[name]).map((name) => [name, url])
  if (endpoints.length === 0 && !hasOpenAiPackage(cwd)) return {}
  const option = `--import=data:text/javascript;base64,${Buffer.from(preload).toString('base64')}`
  return { ...Object.fromEntries(endpoints), NODE_OPTIONS: [own.NODE_OPTIONS, option].filter(Boolean).join(' ') }
}
