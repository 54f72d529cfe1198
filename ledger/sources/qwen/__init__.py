"""Qwen Code, which began as a fork of Gemini CLI."""
