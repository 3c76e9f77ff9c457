/** The recorded responses whose replay the SDK reads differently, by reason. */
export const exceptions = {
  "In a reply that is not streamed, Anthropic's stop_sequence is replayed as end_turn": [
    'rig/anthropic/empty_stop_sequence_matrix/unicode_empty_stop_sequence#0',
    'rig/anthropic/empty_stop_sequence_matrix/with_prompt_caching_empty_stop#0',
    'rig/anthropic/empty_stop_sequence_matrix/with_tools_empty_stop#0',
  ],
  'A reply that is not streamed has no stop reason, and the mock always gives one': [
    'pai/test_snowflake/test_snowflake_llama#0',
    'pai/test_snowflake/test_snowflake_tool_calling#0',
    'pai/test_snowflake/test_snowflake_tool_calling#1',
  ],
  'A background response is queued, to be fetched later': [
    'pai/test_openai_responses/test_background_mode_reasoning_vcr#0',
    'pai/test_openai_responses/test_background_mode_with_tool_vcr#0',
    'pai/test_openai_responses/test_background_mode_with_tool_vcr#1',
  ],
  'Vertex sent STOP as the number 1, and the mock sends the name': [
    'otel/test_function_call_choice#0',
    'otel/test_generate_content#0',
    'otel/test_generate_content_with_files#0',
  ],
  'A block by Model Armor is replayed as SAFETY': [
    'pai/test_google/test_google_model_armor_prompt_template_text_gets_blocked#0',
    'pai/test_google/test_google_model_armor_response_template_real_block#0',
  ],
  'A reply that is not streamed keeps only its first choice': [
    'rig/mistral/terminal_metadata_matrix/blocking_ministral_3b_tiny_plain_two#0',
  ],
}
