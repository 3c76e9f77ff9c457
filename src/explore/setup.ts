import { redirectGlobals } from './hosts/in-process/globals.ts'

// Import this before the agent and its libraries. The timer functions that they save at import are then virtual inside
// an exploration, and unchanged outside one.

redirectGlobals()

// SDKs refuse to start without a key.
for (const name of ['OPENAI_API_KEY', 'ANTHROPIC_API_KEY', 'GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY']) {
  process.env[name] ??= 'tableread'
}
