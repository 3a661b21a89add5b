package main

import "os"

var relayedSignals = []os.Signal{os.Interrupt}

// sentByTerminal is always true: Windows gives Ctrl-C to every process of a console.
func sentByTerminal(os.Signal) bool { return true }
