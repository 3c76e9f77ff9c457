// What a model's name tells of the server behind it.

/** The last line has those that are also parts of ordinary words, which may name a deployment. */
const otherFamilies = String.raw`llama qwen qwq [sx]tral deepseek gemma gemini claude grok glm kimi moonshot minimax
  granite gpt-oss nemotron hermes doubao hunyuan jamba olmo smollm vicuna
  \b(sonar|command|nova|local|ernie|mimo|falcon)(\b|\d|_) \bphi-?\d`.replace(/\s+/g, '|')

/** A gateway's `maker/model`, Ollama's `model:tag`, a file of weights, or a family that OpenAI's API does not serve. */
export const servedByOthers = new RegExp(`^(?!ft:).*([/:]|\\.gguf$|${otherFamilies})`, 'i')

/** On Anthropic's protocol, which DeepSeek, Moonshot, Ollama and others speak too. An ARN may stand for Claude. */
export function isOtherThanClaude(model: string): boolean {
  return servedByOthers.test(model) && !/claude|anthropic|^arn:/i.test(model)
}
