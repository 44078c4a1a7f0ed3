/* Read only when ccache or sccache preprocesses a file to make its key. The mention of __TIME__
 * keeps them from answering without that step, and so without asking Heddle. */
_Pragma(HEDDLE_CACHE_KEY)
