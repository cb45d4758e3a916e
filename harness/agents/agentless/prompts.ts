// Every word here is part of the frozen setup: a change gives runs a new fingerprint.
// The repository's name is left out, because models take "owner/name" for a folder.

const ISSUE = `This issue was filed against a repository:

<issue>
{issue}
</issue>{guidance}`;

const LIST = `best first, each as its full path on a line of its own, in one code block:

\`\`\`
package/module.{ending}
\`\`\``;

const EDITS = `Write each edit like this:

\`\`\`{fence}
### package/module.{ending}
<<<<<<< SEARCH
    return total / count
=======
    return total / count if count else 0
>>>>>>> REPLACE
\`\`\`

The SEARCH lines must match the file exactly, indentation included. Every match is replaced, so give enough lines to single out the place.`;

export const PROMPTS = {
  chooseSkills: `${ISSUE}

These skills say how to do particular jobs:

<skills>
{skills}
</skills>

Which of them would you read before you resolve the issue? Give each one's name on a line of its own, or say "none".`,

  skill: `

<skill name="{name}">
{text}
</skill>`,

  localise: `${ISSUE}

These are the repository's source files, from its root:

<tree>
{tree}
</tree>

Which files must be edited to resolve the issue? Name at most {count}, ${LIST}{briefList}`,

  repair: `${ISSUE}

One or more of these files must change to resolve it:

{files}

Find the cause, then fix it with SEARCH/REPLACE edits. ${EDITS}`,

  briefList: `

Reply with the code block alone, and name only the files that must change.`,

  // A small model is apt to copy the example if that comes last, or if it explains nothing first.
  briefRepair: `You fix issues with SEARCH/REPLACE edits. ${EDITS}

${ISSUE}

One or more of these files must change to resolve it:

{files}

First explain the fix in one sentence. Then give the smallest edit that makes it, and end your reply there.`,

  chooseTests: `${ISSUE}

These are the repository's test files, from its root:

<tree>
{tree}
</tree>

Which of them test the code that the issue is about? Name at most {count}, ${LIST}`,

  reproduce: `${ISSUE}
{guide}
Write a Python script that shows whether the issue is still there. It will run from the repository's root, with no network. It must print "Issue reproduced" if the issue is there, "Issue resolved" if it is fixed, and "Other issues" if anything else goes wrong. Give the whole script in one \`\`\`python block.`,

  guide: `
This test file shows how the code is used:

{file}
`,
};
