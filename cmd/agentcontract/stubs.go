package main

import "github.com/spf13/cobra"

func newReconcileCommand() *cobra.Command { return &cobra.Command{Use: "reconcile"} }
func newServeCommand() *cobra.Command     { return &cobra.Command{Use: "serve"} }
