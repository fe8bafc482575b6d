<entry xmlns="http://www.w3.org/2005/Atom"><title>x</title></entry>
