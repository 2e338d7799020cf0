"""Keep a soft fork in lockstep with upstream. The command line is the only public interface."""
