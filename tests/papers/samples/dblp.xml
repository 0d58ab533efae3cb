<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE dblp SYSTEM "dblp.dtd">
<dblp>
<article key="journals/ji/MullerL19"><author orcid="0000-0002-0000-001X">Zo&euml; M&uuml;ller</author><author>Ann Lee</author>
<title>Rumours in <i>social</i> networks &amp; how they end</title><year>2019</year><journal>Journal of Ideas</journal>
<ee>https://doi.org/10.5555/JI.1</ee></article>
<www key="homepages/1/2"><author>Ann Lee</author><title>Home Page</title></www>
<inproceedings key="conf/wt/LeeB20"><author>Ann Lee</author><author>Jan van der Berg</author>
<title>Folding DNA by hand, and why nobody should try it twice</title><year>2020</year><booktitle>Workshop on Things</booktitle></inproceedings>
<article key="journals/ji/Muller21"><author>Zo&#235; M&uuml;ller</author><title>Editorial</title><year>2021</year><journal>Journal of Ideas</journal></article>
<proceedings key="conf/wt/2020"><editor>Ed Itor</editor><title>Front matter</title><year>2020</year></proceedings>
</dblp>
