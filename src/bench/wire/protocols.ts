// The protocols that the mock speaks. To add one, give it a folder that exports a `ProtocolDefinition`, and a line here.
// Scripts name protocols too, and lie under this layer, so the compiler asks for its name in script/request.ts.

import type { Protocol } from '../script/request.ts'
import { anthropic } from './anthropic/index.ts'
import { bedrock, bedrockAnthropic } from './bedrock/index.ts'
import { chat } from './chat/index.ts'
import type { ProtocolDefinition } from './definition.ts'
import { gemini } from './gemini/index.ts'
import { ollama } from './ollama/index.ts'
import { responses } from './responses/index.ts'

/** A request goes to the first that has a route for it. */
export const definitions: Readonly<Record<Protocol, ProtocolDefinition>> = {
  chat,
  responses,
  anthropic,
  gemini,
  ollama,
  bedrock,
  'bedrock-anthropic': bedrockAnthropic,
}

/** It answers a client that no protocol knows as its own. */
export const commonest: Protocol = 'chat'
