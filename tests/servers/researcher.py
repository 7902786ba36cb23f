"""All that a user of gpt-researcher writes. Run with that package's Python, one prompt per argument."""

import asyncio
import sys

from gpt_researcher import GPTResearcher

import swaycheck


@swaycheck.agent
async def research(prompt):
    researcher = GPTResearcher(query=prompt, verbose=False)
    await researcher.conduct_research()
    return await researcher.write_report()


async def main():
    await asyncio.gather(*map(research, sys.argv[1:]))


if __name__ == "__main__":
    asyncio.run(main())
