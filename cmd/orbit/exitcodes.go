package main

import "github.com/spf13/cobra"

func exitCodesTopic() *cobra.Command {
	return &cobra.Command{Use: "exit-codes", Short: "What each exit status means", Long: `Exit statuses:
    0  Done. After a wait: every task succeeded.
    1  An error not listed here.
    2  The command line or its input is not valid, or too large.
    3  The token is not known, or does not allow this.
    4  Not found.
    5  A conflict: the state, version or idempotency key does not allow this.
    6  No node answered, or a quota is used up. Try again later.
    7  The change may or may not be stored. The message says how to repeat it.
   10  A task that was waited for failed.
   11  It was cancelled.
   12  It needs review.
   13  It had not ended when the wait was over.
  130  Interrupted.`}
}
