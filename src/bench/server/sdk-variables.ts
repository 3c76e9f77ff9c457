import { dummyKey, type Environment } from '../../secrets/environment.ts'

/** The variables that point each official SDK at the mock. */
export function sdkVariables(url: string): Environment {
  return {
    TABLEREAD_URL: url,
    TABLEREAD_MCP_URL: `${url}/mcp`,
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_BASE: `${url}/v1`,
    OPENAI_API_KEY: dummyKey,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: dummyKey,
    GOOGLE_GEMINI_BASE_URL: url,
    GOOGLE_VERTEX_BASE_URL: url,
    GEMINI_API_KEY: dummyKey,
    GOOGLE_API_KEY: dummyKey,
    GOOGLE_GENERATIVE_AI_API_KEY: dummyKey,
  }
}
