// The body of a request on each protocol, as its official SDK types it. `sdk-types.ts` reads these.
// The paths are spelt out because the agent CLIs in this folder bring older releases of the SDKs.

import type Anthropic from '../../node_modules/@anthropic-ai/sdk/index.js'
import type * as Google from '../../node_modules/@google/genai/dist/genai.js'
import type OpenAI from '../../node_modules/openai/index.js'

export type chat = OpenAI.Chat.ChatCompletionCreateParamsNonStreaming
export type responses = OpenAI.Responses.ResponseCreateParamsNonStreaming
export type anthropic = Anthropic.Beta.Messages.MessageCreateParamsNonStreaming

/** Google's SDK takes one flat `config`, and lifts these fields out of it before it sends the rest. */
type Lifted =
  'tools' | 'toolConfig' | 'safetySettings' | 'cachedContent' | 'labels' | 'serviceTier' | 'modelArmorConfig'

export type gemini = Pick<Google.GenerateContentConfig, Exclude<Lifted, 'tools'>> & {
  contents: Google.Content[]
  systemInstruction?: Google.Content
  tools?: Google.Tool[]
  generationConfig?: Google.GenerationConfig
}
