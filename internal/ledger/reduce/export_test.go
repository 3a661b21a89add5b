package reduce

var IsRandom = isRandom
