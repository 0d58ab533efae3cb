<?xml version="1.0"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">
<PubmedArticleSet>
<PubmedArticle><MedlineCitation><PMID>101</PMID><DateRevised><Year>2024</Year></DateRevised><Article>
  <Journal><JournalIssue><PubDate><Year>2019</Year><Month>Mar</Month></PubDate></JournalIssue><Title>Journal of Ideas</Title></Journal>
  <ArticleTitle>Rumours in <i>social</i> networks &amp; how they end</ArticleTitle>
  <Abstract><AbstractText Label="AIM">We follow gossip.</AbstractText><AbstractText>It fades.</AbstractText></Abstract>
  <AuthorList>
    <Author><LastName>Müller</LastName><ForeName>Zoë</ForeName><Initials>Z</Initials><Identifier Source="ORCID">https://orcid.org/0000-0002-0000-001X</Identifier></Author>
    <Author ValidYN="N"><LastName>Leee</LastName><ForeName>Ann</ForeName></Author>
    <Author><LastName>Lee</LastName><ForeName>Ann</ForeName></Author>
    <Author><CollectiveName>The Gossip Study</CollectiveName></Author>
  </AuthorList></Article>
  <MeshHeadingList><MeshHeading><DescriptorName>Hearsay</DescriptorName><QualifierName>trends</QualifierName></MeshHeading></MeshHeadingList>
  <KeywordList><Keyword>word of mouth</Keyword></KeywordList></MedlineCitation>
  <PubmedData><ArticleIdList><ArticleId IdType="doi">10.5555/ji.1</ArticleId></ArticleIdList>
  <ReferenceList><Reference><ArticleIdList><ArticleId IdType="doi">10.5555/other</ArticleId><ArticleId IdType="pubmed">7</ArticleId></ArticleIdList></Reference></ReferenceList></PubmedData>
</PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>102</PMID>
  <Book><BookTitle>Workshop on Things</BookTitle><PubDate><Year>2020</Year></PubDate><AuthorList Type="editors"><Author><LastName>Itor</LastName></Author></AuthorList></Book>
  <ArticleTitle>Folding DNA by hand, and why nobody should try it twice</ArticleTitle>
  <AuthorList Type="authors"><Author><LastName>Lee</LastName><ForeName>Ann</ForeName></Author><Author><LastName>van der Berg</LastName><ForeName>Jan</ForeName></Author></AuthorList>
</BookDocument></PubmedBookArticle>
<PubmedArticle><MedlineCitation><PMID>103</PMID><Article>
  <Journal><JournalIssue><PubDate><MedlineDate>2021 Dec-2022 Jan</MedlineDate></PubDate></JournalIssue><Title>Journal of Ideas</Title></Journal>
  <ArticleTitle>Editorial</ArticleTitle><AuthorList><Author><LastName>Müller</LastName><Initials>Z</Initials></Author></AuthorList>
</Article></MedlineCitation></PubmedArticle>
<PubmedArticle><MedlineCitation><PMID>104</PMID><Article><ArticleTitle>Front matter</ArticleTitle></Article></MedlineCitation></PubmedArticle>
<DeleteCitation><PMID>9</PMID></DeleteCitation>
</PubmedArticleSet>
