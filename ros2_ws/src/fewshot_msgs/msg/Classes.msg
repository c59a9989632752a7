TaughtClass[] classes
